package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

// surveyor is the pass that keeps no rows, and learns what each column can be read as.
type surveyor struct {
	in       *Input
	sampling bool // bad rows are left for Read to report
	hasText  bool // whose values may yet turn another file's integers to floats
}

// Survey settles the schema on every row of every file, so that no Read gives ErrWidened.
func (in *Input) Survey(ctx context.Context) error {
	if !in.surveyed && slices.ContainsFunc(in.parts, func(p *part) bool { return !p.whole }) {
		hasText := slices.ContainsFunc(in.parts, func(p *part) bool { return p.format != parquetFormat })
		if err := in.pass(ctx, &surveyor{in: in, hasText: hasText}); err != nil {
			return err
		}
	}
	in.surveyed = true
	return in.settle()
}

// misfit is the error for a value that its column's reading cannot hold.
func (in *Input) misfit(p *part) error {
	if in.surveyed {
		return p.named(errChanged)
	}
	return errMisfit
}

// sample learns a file's format and columns from its start.
func (in *Input) sample(ctx context.Context, p *part) error {
	if p.pipe != nil {
		if err := p.spool(ctx, in.Stdin, in.TempDir); err != nil {
			return p.named(err)
		}
	}
	c, err := p.open(ctx)
	if err != nil {
		return p.named(err)
	}
	defer c.close()
	if p.format = in.format; p.format == unknownFormat {
		var magic [5]byte
		if _, err := c.ReadAt(magic[:], 0); err != nil && err != io.EOF {
			return p.named(err)
		}
		// A Thrift field header follows the magic, never a letter.
		if p.format = formatByName(p.Location); string(magic[:4]) == "PAR1" && magic[4] < ' ' && !strings.ContainsRune("\t\r\n", rune(magic[4])) {
			p.format = parquetFormat
		}
	}
	if p.format == parquetFormat {
		err = in.sampleParquet(ctx, p, c)
	} else {
		err = in.sampleText(p, c)
	}
	p.constants = in.constantsOf(p)
	return err
}

func (in *Input) sampleText(p *part, c *content) error {
	text, err := in.openText(c)
	if err != nil {
		return p.named(err)
	}
	defer text.close()
	rows, err := in.sniffText(p, text)
	if err != nil {
		return p.named(err)
	}
	for _, name := range p.header.Names {
		p.columns = append(p.columns, in.newColumn(p, name, len(p.columns), 0))
	}
	chunk := in.chunks.get()
	defer in.chunks.put(chunk)
	if err := textfile.NewCutter(rows, p.layout, p.header.Line, sampleBytes, in.rowBytes).Next(chunk); err != nil {
		return p.named(err)
	}
	p.whole = chunk.Last
	return in.visitChunk(p, p.snapshot(), chunk, &surveyor{in: in, sampling: true}, func(step func() error) error { return cmp.Or(c.ctx.Err(), step()) })
}

var errSampled = errors.New("the sample is complete")

func (in *Input) sampleParquet(ctx context.Context, p *part, c *content) error {
	file, err := in.openParquet(p, c)
	if err != nil {
		return p.named(err)
	}
	if len(file.Columns) > textfile.MaxColumns {
		return p.named(textfile.ErrTooManyColumns)
	}
	p.leftOut = file.LeftOut
	for i, stored := range file.Columns {
		c := in.newColumn(p, stored.Name, i, stored.Type)
		c.isWide, p.columns = stored.Wide, append(p.columns, c)
		if c.isWide {
			c.scales = anyScale
		}
	}
	if len(file.Groups) == 0 || !slices.ContainsFunc(p.columns, (*partColumn).isRespelled) {
		return nil
	}
	first := &groupReader{in: in, part: p, columns: p.snapshot(), file: file, group: file.Groups[0], total: max(file.Groups[0].Rows, 1), visitor: &surveyor{in: in, sampling: true}}
	first.plan()
	if err := first.run(ctx, func(step func() error) error { return errors.Join(step(), errSampled) }); !errors.Is(err, errSampled) {
		return err
	}
	return nil
}

func (in *Input) newColumn(p *part, name string, position int, native column.Type) *partColumn {
	return in.startColumn(p, name, native, in.forced(label(name, position)))
}

// startColumn gives a column every reading that its file and the user allow.
func (in *Input) startColumn(p *part, name string, native, forced column.Type) *partColumn {
	c := &partColumn{name: name, native: native, forced: forced, fits: cell.All, scales: scales{native.Scale(), column.MaxScale}}
	if t := cmp.Or(forced, in.prior[fold(label(name, 0))].Type); t.IsDecimal() {
		c.decimal = t
	}
	switch {
	case c.forced != 0:
		c.fits = cell.Of(c.forced)
	case native == column.Int:
		c.fits = 1<<cell.Int | 1<<cell.Float | 1<<cell.Text
	case native.IsDecimal():
		c.fits = 1<<cell.FloatPoint | 1<<cell.Text
	case native == column.Date:
		c.fits = 1<<cell.Date | 1<<cell.Timestamp | 1<<cell.Text
	case native != 0:
		c.fits = cell.Of(native)&^(cell.Custom|cell.DayFirst|cell.MonthFirst) | 1<<cell.Text
	}
	switch {
	case p.delimiter() == 0:
		c.fits &^= cell.Comma
	case in.rivalMark != 0:
		c.fits &^= in.rivalMark
	case c.forced == column.Int && p.delimiter() == ';': // nothing else can tell its 1.500 from a fraction
		c.fits &^= cell.Point
	case c.forced == column.Int:
		c.fits &^= cell.Comma
	}
	if in.dateFormat == nil {
		c.fits &^= cell.Custom
	} else if c.forced != 0 && c.fits&cell.Custom != 0 {
		c.fits &= cell.Custom
	}
	return c
}

// label returns a column's name, or one made of its position.
func label(name string, position int) string {
	if name := strings.TrimSpace(dotted(name)); name != "" {
		return name
	}
	return fmt.Sprintf("column%d", position)
}

// isRespelled reports whether a Parquet column is forced to a type that its
// values must be parsed for.
func (c *partColumn) isRespelled() bool {
	return c.native != 0 && c.forced != 0 && c.forced != c.native && c.forced != column.String
}

func (in *Input) parser(c *partColumn) cell.Parser {
	return cell.Parser{Format: in.dateFormat, Forced: c.forced != 0, Decimal: c.decimal}
}

// readingParser is the parser for a column whose type is settled.
func (in *Input) readingParser(c *partColumn) cell.Parser {
	parser := in.parser(c)
	if c.target.IsDecimal() {
		parser.Decimal = c.target
	}
	return parser
}

// witnessOf returns what one value says of a column.
func (in *Input) witnessOf(c *partColumn, line int64, value []byte, kind cell.Kind) witness {
	parser := in.parser(c)
	return witness{line, string(value[:min(len(value), 256)]), parser.Fits(c.fits, value, kind)}
}

// observe narrows a column's readings by one value. Under a forced type, a value
// that none fits is a bad row and says nothing of the column.
func (c *partColumn) observe(w witness) {
	if left := c.fits & w.fits; left != c.fits && left != 0 {
		isLetter := c.fits.Has(cell.Bool) && len(c.witness.value) == 1 // the f of f and m
		c.mixed = c.mixed || !c.fits.Has(cell.Empty) && !isLetter
		c.fits, c.witness = left, w
	}
}

// telling returns the few values that say all that these cells say of a column.
func (s *surveyor) telling(c *partColumn, g *textfile.Grid, cells []cell.Span, line func(row int) int64) (values []witness) {
	parser := s.in.parser(c)
	for _, row := range parser.Telling(c.fits, g.Text, cells) {
		values = append(values, s.in.witnessOf(c, line(row), g.Value(cells[row]), cells[row].Kind))
	}
	return values
}

func (s *surveyor) text(p *part, columns []partColumn, _ *textfile.Chunk, b *bench) (func() error, error) {
	g := &b.grid
	added, bad := g.Added, g.Bad
	values := make([][]witness, len(columns)+len(added))
	mostlyTyped := make([]bool, len(values))
	for i := range values {
		var c *partColumn
		if i < len(columns) {
			c = &columns[i]
		} else {
			c = s.in.newColumn(p, added[i-len(columns)], i, 0)
		}
		values[i] = s.telling(c, g, g.Columns[i], func(row int) int64 { return g.Rows[row].Line })
		mostlyTyped[i] = s.sampling && cell.MostlyTyped(g.Text, g.Columns[i])
	}
	return func() error {
		for i, c := range slices.Concat(p.columns[:len(columns)], s.in.addColumns(p, added)) {
			if c == nil {
				continue
			}
			for _, w := range values[i] {
				c.observe(w)
			}
			c.mixed = c.mixed || mostlyTyped[i]
		}
		switch {
		case len(p.columns) > textfile.MaxPaths:
			return p.named(textfile.ErrTooManyColumns)
		case s.sampling && len(bad) > s.in.SkipBadRows:
			return s.in.badRowError(p, bad[s.in.SkipBadRows])
		case s.sampling:
			return nil
		}
		return s.in.reject(p, bad)
	}, nil
}

// addColumns returns a JSON file's columns of these names, adding those that are
// new. It gives nil for a field of an object that has shown itself to be a map.
func (in *Input) addColumns(p *part, names []string) (columns []*partColumn) {
	if len(names) == 0 {
		return nil
	}
	byName, sizes := map[string]*partColumn{}, map[string]int{}
	for _, c := range p.columns {
		byName[c.name] = c
		sizes[topOf(c.name)]++
	}
	for _, name := range names {
		if top := topOf(name); byName[name] == nil && (sizes[top] <= textfile.MaxFields+1 || in.objects.IsNamed(name)) {
			byName[name] = in.newColumn(p, name, len(p.columns), 0)
			p.columns = append(p.columns, byName[name])
			sizes[top]++
		}
		columns = append(columns, byName[name])
	}
	return columns
}

func (s *surveyor) wants(c *partColumn) (decode, asText bool) {
	mayNotFit := c.forced == 0 && (c.native == column.Int || c.native.IsDecimal()) && (c.isWide || c.target != c.native || s.hasText)
	return c.isRespelled() || !s.sampling && mayNotFit, true
}

func (s *surveyor) parquet(p *part, columns []partColumn, rows parquetRows, b *bench) (func() error, error) {
	values, measured := make([][]witness, len(columns)), make([]scales, len(columns))
	for i := range columns {
		c, v := &columns[i], &rows.vectors[i]
		measured[i] = c.scales
		if decode, _ := s.wants(c); !decode || c.forced == 0 && c.target == column.Int && v.Type == column.Int && areExactFloats(v.Ints) {
			continue
		}
		cells := spell(v, &b.grid)
		for _, span := range cells {
			if span.Kind != cell.Null && c.forced == 0 && c.target != column.Int {
				measured[i] = measured[i].admit(string(b.grid.Value(span)))
			}
		}
		if c.forced != 0 || c.native == column.Int {
			values[i] = s.telling(c, &b.grid, cells, func(row int) int64 { return rows.first + int64(row) })
		}
	}
	return func() error {
		for i, c := range p.columns {
			c.scales = c.scales.and(measured[i])
			for _, w := range values[i] {
				c.observe(w)
			}
		}
		return nil
	}, nil
}
