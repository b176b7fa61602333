package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-faster/jx"

	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

const (
	// PathSeparator joins the keys in the name of a nested field. No key has it, as it is not UTF-8.
	PathSeparator = "\xff"
	// MaxFields is how many fields, at any depth, a row's object may have and not be a map.
	MaxFields = 500
	// MaxPaths is the most columns to collect before maps are told from objects.
	MaxPaths = 4 * MaxColumns
	maxDepth = 300
)

// Objects says which fields of nested objects are columns. A row's own keys always are.
type Objects interface {
	// IsText reports whether the object at a path is a column of JSON text, whose fields are not.
	IsText(path string) bool
	// IsNamed reports whether a field is a column all the same.
	IsNamed(path string) bool
	// HoldsNamed reports whether an object has such a field at any depth.
	HoldsNamed(path string) bool
}

// field is a key, at one place in the rows.
type field struct {
	key, path string
	column    int // or -1 until it has a value
	top       *field
	columns   int // below a top field

	isText   bool // an object here is a cell
	isClosed bool // and only its named fields are
	isWanted bool
	descends bool

	children    map[string]*field
	first, next *field // the child and the sibling that came last time
}

// objectSplitter adds JSON objects to a grid.
type objectSplitter struct {
	grid    *Grid
	chunk   []byte // which the grid's text starts with
	objects Objects
	root    field
	added   []*field
	// restores is set while a row's NaN and Infinity are spelled as numbers.
	restores bool
}

// rowFault is why a row of valid JSON is a bad one.
type rowFault struct{ error }

func newObjectSplitter(g *Grid, names []string, objects Objects) *objectSplitter {
	s := &objectSplitter{grid: g, chunk: g.Text, objects: objects}
	for column, name := range names {
		f := &s.root
		for key := range strings.SplitSeq(name, PathSeparator) {
			f = s.child(f, []byte(key))
		}
		f.column = column
		f.top.columns++
	}
	return s
}

func (s *objectSplitter) child(parent *field, key []byte) *field {
	if f := parent.children[string(key)]; f != nil {
		return f
	}
	f := &field{key: string(key), column: -1, top: parent.top}
	if parent == &s.root {
		f.path, f.top = f.key, f
	} else {
		f.path = parent.path + PathSeparator + f.key
	}
	isText := s.objects.IsText(f.path)
	f.isText, f.isClosed = isText || f.top == f, isText || parent.isClosed
	f.isWanted, f.descends = !parent.isClosed || s.objects.IsNamed(f.path), !f.isClosed || s.objects.HoldsNamed(f.path)
	if parent.children == nil {
		parent.children = map[string]*field{}
	}
	parent.children[f.key] = f
	return f
}

// add appends one row's cells, or leaves the grid as it was and says why.
func (s *objectSplitter) add(text []byte) (cause string, isBroken bool) {
	const oneEach = "each row must be one whole object, and jq -c writes one on each line"
	if len(text) > 2*maxDepth && bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxDepth {
		if _, depth := valueEnd(text, 0); depth > maxDepth {
			return fmt.Sprintf("the JSON is nested deeper than the limit of %d", maxDepth), true
		}
	}
	err := s.addObject(text)
	if err != nil && !errors.As(err, new(rowFault)) {
		text = respellNonFinite(text)
		if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
			return fmt.Sprintf("not valid JSON (%v); %s", err, oneEach), true
		}
		s.restores = true
		err, s.restores = s.addObject(text), false
	}
	if fault, ok := errors.AsType[rowFault](err); ok {
		return fault.Error(), false
	} else if err != nil {
		return fmt.Sprintf("a JSON %s is not a row; %s", jx.Raw(text).Type(), oneEach), false
	}
	return "", false
}

func (s *objectSplitter) addObject(text []byte) error {
	g, row, known := s.grid, len(s.grid.Rows), len(s.added)
	d := jx.DecodeBytes(text)
	err := s.addFields(d, &s.root)
	if err == nil && (d.Skip() != io.EOF || text[len(text)-1] != '}') {
		err = errors.New("text follows the object")
	}
	if err != nil {
		for _, f := range s.added[known:] {
			f.column = -1
			f.top.columns--
		}
		g.Columns = g.Columns[:len(g.Columns)-len(s.added[known:])]
		s.added, g.Added = s.added[:known], g.Added[:known]
	}
	for col, cells := range g.Columns {
		if err != nil {
			g.Columns[col] = cells[:row]
		} else if len(cells) == row {
			g.Columns[col] = append(cells, cell.Span{})
		}
	}
	return err
}

func (s *objectSplitter) addFields(d *jx.Decoder, parent *field) error {
	likely := &parent.first // keys usually keep their order
	return d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		if *likely == nil || (*likely).key != string(key) {
			*likely = s.child(parent, key)
		}
		f := *likely
		likely = &f.next
		return s.addValue(d, f)
	})
}

func (s *objectSplitter) addValue(d *jx.Decoder, f *field) error {
	kind := d.Next()
	switch hasCell := f.isWanted && (kind != jx.Object || f.isText); {
	case !hasCell && kind == jx.Object && f.descends:
		return s.addFields(d, f)
	case !hasCell:
		return d.Skip()
	}
	raw, err := d.Raw()
	if err == nil {
		err = s.put(f, s.cell(kind, raw))
	}
	if err == nil && kind == jx.Object && f.descends {
		err = s.addFields(jx.DecodeBytes(raw), f)
	}
	return err
}

// cell keeps a number's own digits, and an array or object as JSON text without white space.
func (s *objectSplitter) cell(kind jx.Type, raw []byte) cell.Span {
	g, from, as := s.grid, len(s.grid.Text), cell.Bare
	switch {
	case kind == jx.Null:
		return cell.Span{}
	case kind == jx.String && (s.restores || bytes.IndexByte(raw, '\\') >= 0):
		g.Text, _ = jx.DecodeBytes(raw).StrAppend(g.Text) // it has been parsed once
		as = cell.String
	case kind == jx.String:
		return s.inChunk(raw[1:len(raw)-1], cell.String)
	case s.restores:
		g.Text = append(g.Text, restoreNonFinite.Replace(string(appendCompact(nil, raw)))...)
	case (kind == jx.Object || kind == jx.Array) && nextSpace(raw, 0) < len(raw):
		g.Text = appendCompact(g.Text, raw)
	default:
		return s.inChunk(raw, cell.Bare)
	}
	return cell.Span{From: uint32(from), To: uint32(len(g.Text)), Kind: as}
}

// inChunk returns the cell for a slice of the chunk, whose capacity tells where it starts.
func (s *objectSplitter) inChunk(value []byte, kind cell.Kind) cell.Span {
	from := cap(s.chunk) - cap(value)
	return cell.Span{From: uint32(from), To: uint32(from + len(value)), Kind: kind}
}

func (s *objectSplitter) put(f *field, span cell.Span) error {
	g := s.grid
	if f.column < 0 {
		// One field past the limit, besides the top's own column, shows that it is a map.
		if f.top.columns > MaxFields+1 && !s.objects.IsNamed(f.path) {
			return nil
		}
		if len(g.Columns) == MaxPaths || len(s.root.children) > MaxColumns {
			return rowFault{ErrTooManyColumns}
		}
		f.column, s.added, g.Added = len(g.Columns), append(s.added, f), append(g.Added, f.path)
		g.Columns = append(g.Columns, make([]cell.Span, len(g.Rows)))
		f.top.columns++
	}
	switch {
	case len(g.Columns[f.column]) > len(g.Rows):
		return rowFault{fmt.Errorf("the key %.60q appears twice", strings.ReplaceAll(f.path, PathSeparator, "."))}
	case span.To-span.From > MaxFieldBytes:
		return rowFault{errors.New(fieldTooLong)}
	}
	g.Columns[f.column] = append(g.Columns[f.column], span)
	return nil
}

// nextSpace returns the place in valid JSON of the next white space outside a string, or the end.
func nextSpace(text []byte, at int) int {
	for ; at < len(text) && text[at] > ' '; at++ {
		if text[at] == '"' {
			at = stringEnd(text, at)
		}
	}
	return at
}

func appendCompact(to, text []byte) []byte {
	for at := 0; at < len(text); {
		space := nextSpace(text, at)
		to, at = append(to, text[at:space]...), space+1
	}
	return to
}

// Python writes NaN and Infinity, which no JSON parser takes. While a row is
// parsed they are numbers that nothing else writes.
const nanNumber, infinityNumber = "0E-0099999", "9E+0099999"

var (
	nonFinite        = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|Infinity`) // passing over strings
	restoreNonFinite = strings.NewReplacer(nanNumber, "NaN", infinityNumber, "Infinity")
)

func respellNonFinite(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return text
	}
	return nonFinite.ReplaceAllFunc(text, func(match []byte) []byte {
		switch match[0] {
		case 'N':
			return []byte(nanNumber)
		case 'I':
			return []byte(infinityNumber)
		}
		return match
	})
}
