package source

import (
	"iter"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

// objects implements textfile.Objects. It changes only between passes. Its keys are folded, dotted names.
type objects struct {
	text    map[string]bool
	named   map[string]bool // by the user or by the table
	holders map[string]bool // of those
	found   []string        // notes on the objects that the rows showed to be text
}

func dotted(path string) string { return strings.ReplaceAll(path, textfile.PathSeparator, ".") }

func newObjects(types map[string]column.Type, prior []column.Field) *objects {
	o := &objects{text: map[string]bool{}, named: map[string]bool{}, holders: map[string]bool{}}
	name := func(name string) {
		o.named[fold(name)] = true
		for holder := range prefixes(fold(name), ".") {
			o.holders[holder] = true
		}
	}
	for _, field := range prior {
		name(field.Name)
	}
	// Fields of an object that the table holds as text would be NULL in its earlier rows.
	for _, field := range prior {
		key := fold(field.Name)
		isInner := slices.ContainsFunc(slices.Collect(prefixes(key, ".")), func(outer string) bool { return o.named[outer] })
		o.text[key] = field.Type == column.String && (isInner || !o.holders[key])
	}
	for given, t := range types {
		given = strings.TrimSpace(given)
		name(given)
		if t == column.String {
			o.text[fold(given)] = true
		}
	}
	return o
}

func (o *objects) IsText(path string) bool  { return len(o.text) > 0 && o.text[fold(dotted(path))] }
func (o *objects) IsNamed(path string) bool { return len(o.named) > 0 && o.named[fold(dotted(path))] }
func (o *objects) HoldsNamed(path string) bool {
	return len(o.named) > 0 && o.holders[fold(dotted(path))]
}

// prefixes yields the paths of the objects that a field lies in, from the outermost.
func prefixes(path, separator string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := range len(path) {
			if path[at] == separator[0] && !yield(path[:at]) {
				return
			}
		}
	}
}

func topOf(path string) string {
	top, _, _ := strings.Cut(path, textfile.PathSeparator)
	return top
}

// settleObjects finds the JSON objects whose fields cannot be columns: those with
// so many that their keys must be data, and those whose place holds other values too.
func (in *Input) settleObjects() {
	var paths []string
	hasValues, isObject, fields := map[string]bool{}, map[string]bool{}, map[string]int{}
	for _, p := range in.parts {
		for _, c := range p.columns {
			if !strings.Contains(c.name, textfile.PathSeparator) {
				continue
			}
			if _, known := hasValues[c.name]; !known {
				paths = append(paths, c.name)
				fields[topOf(c.name)]++
			}
			hasValues[c.name] = hasValues[c.name] || !c.fits.Has(cell.Empty)
			for object := range prefixes(c.name, textfile.PathSeparator) {
				isObject[object] = true
			}
		}
	}
	o := in.objects
	for _, path := range paths {
		object, why := path, "holds both objects and other values"
		if top := topOf(path); fields[top] > textfile.MaxFields {
			object, why = top, "has more than "+count(textfile.MaxFields, "field")
		} else if !hasValues[path] || !isObject[path] {
			continue
		}
		if name := dotted(object); !o.IsText(object) {
			o.text[fold(name)] = true
			o.found = append(o.found, "column "+quote(name)+" "+why+", so it stays JSON text; --type "+typeFlag(name+".FIELD", column.Int)+" makes a column of one field")
		}
	}
	for _, p := range in.parts {
		if p.format == jsonFormat && len(paths) > 0 {
			in.dropFields(p, isObject)
		}
	}
}

// dropFields replaces the fields of objects that are text by the objects themselves.
func (in *Input) dropFields(p *part, isObject map[string]bool) {
	var kept []*partColumn
	byName := map[string]*partColumn{}
	keep := func(c *partColumn) *partColumn {
		if byName[c.name] == nil {
			byName[c.name], kept = c, append(kept, c)
		}
		return byName[c.name]
	}
	for _, c := range p.columns {
		inText := false
		for object := range prefixes(c.name, textfile.PathSeparator) {
			if in.objects.IsText(object) && (!inText || in.objects.IsNamed(object)) {
				if whole := keep(in.newColumn(p, object, 0, 0)); whole.forced == 0 {
					whole.fits = 1 << cell.Text
				}
				inText = true
			}
		}
		// A null in the place of a nested object is no column.
		c.isHollow = isObject[c.name] && topOf(c.name) != c.name && !in.objects.IsText(c.name)
		if !inText || in.objects.IsNamed(c.name) {
			keep(c)
		}
	}
	p.columns = kept
}
