package source

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

// undecided is an error that rows beyond the samples may lift.
type undecided struct{ error }

// member is a file's share in a column of the table.
type member struct {
	part *part
	*partColumn
}

// tableColumn is a column of the table while it is being settled.
type tableColumn struct {
	name    string
	written string // as its first file has it
	members []member
}

// settle works out the table's columns, and how each file's are read, from what has been seen.
func (in *Input) settle() error {
	in.fields, in.untyped, in.schemaNotes = nil, nil, nil
	in.settleObjects()
	table, err := in.unite()
	if err != nil {
		return err
	}
	if err := in.forceRenamed(table); err != nil {
		return err
	}
	shown := in.learn()
	var empty []string
	for _, t := range table {
		field, err := in.settleColumn(t, shown)
		if err != nil {
			return err
		}
		for _, m := range t.members {
			m.target = field.Type
		}
		in.fields = append(in.fields, field)
		if t.members[0].reading == cell.Empty {
			in.untyped, empty = append(in.untyped, field.Name), append(empty, strconv.Quote(t.name))
		}
	}
	if len(empty) > 0 {
		in.note("no values in %s, read as text; --type gives a column another type", list(empty))
	}
	in.schemaNotes = slices.Concat(in.fileNotes(), in.objects.found, in.schemaNotes)
	return in.checkForcedNames()
}

func (in *Input) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(in.schemaNotes, note) {
		in.schemaNotes = append(in.schemaNotes, note)
	}
}

// fold maps names that are equal in any letter case, as strings.EqualFold has it, to one key.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, name)
}

// unite matches the files' columns by name: the same spelling first, then any letter case.
func (in *Input) unite() ([]*tableColumn, error) {
	var table []*tableColumn
	byName := map[string][]int{}
	for _, p := range in.parts {
		known, shared := len(table), false
		claim := func(c *partColumn, name string, exactly bool) {
			for _, at := range byName[fold(name)] {
				t := table[at]
				if c.field < 0 && t.members[len(t.members)-1].part != p && (t.written == name || !exactly) {
					c.field, t.members, shared = at, append(t.members, member{p, c}), true
				}
			}
		}
		add := func(c *partColumn, name string) {
			if claim(c, name, false); c.field < 0 {
				c.field, byName[fold(name)] = len(table), append(byName[fold(name)], len(table))
				table = append(table, &tableColumn{name: name, written: name, members: []member{{p, c}}})
			}
		}
		for i, c := range p.columns {
			c.field, c.reading = -1, cell.Empty
			if !c.isHollow {
				claim(c, label(c.name, i), true)
			}
		}
		for i, c := range p.columns {
			// What a trailing delimiter or a sheet's margin leaves is no column.
			if isMargin := p.format != parquetFormat && c.name == "" && c.fits.Has(cell.Empty) && !p.header.Missing; isMargin {
				claim(c, label(c.name, i), false)
			} else if !c.isHollow {
				add(c, label(c.name, i))
			}
		}
		isStranger := known > 0 && len(table) > known && !shared && p.schema == nil
		for _, c := range p.constants {
			c.field = -1
			if len(p.columns) > 0 && !p.hasColumn(c.name) {
				add(c, c.name)
			}
		}
		if len(table) > textfile.MaxColumns {
			return nil, p.named(textfile.ErrTooManyColumns)
		}
		if isStranger {
			return nil, undecided{fmt.Errorf("%s has no column in common with %s; each file needs a header, and each table its own build", p.File, table[0].members[0].part.File)}
		}
	}
	if len(table) == 0 {
		return nil, undecided{in.noColumns()}
	}
	for at, t := range table {
		if byName[fold(t.written)][0] == at {
			continue
		}
		for n := 1; byName[fold(t.name)] != nil; n++ {
			t.name = fmt.Sprintf("%s_%d", t.written, n)
		}
		byName[fold(t.name)] = []int{at}
		in.note("the name %q is taken, so the later column is called %q", t.written, t.name)
	}
	return table, nil
}

func (in *Input) noColumns() error {
	p := in.parts[0]
	if len(p.leftOut) > 0 {
		return p.named(fmt.Errorf("no column can be read: it has only %s; flatten it first", list(p.leftOut)))
	}
	return p.named(errors.New("there is nothing to read: no header and no rows"))
}

// forceRenamed makes --type follow the name that a repeated one was changed to.
// What the samples showed under the other type is void, so it calls for a survey.
func (in *Input) forceRenamed(table []*tableColumn) (err error) {
	for _, t := range table {
		forced := in.forced(t.name)
		for _, m := range t.members {
			if m.forced != forced {
				restarted := in.startColumn(m.part, m.name, m.native, forced)
				restarted.isWide, restarted.constant = m.isWide, m.constant
				*m.partColumn, m.part.whole = *restarted, false
				err = undecided{m.part.named(fmt.Errorf("--type cannot tell the columns named %q apart; rename one", t.written))}
			}
		}
	}
	return err
}

func (in *Input) checkForcedNames() error {
	for _, name := range slices.Sorted(maps.Keys(in.Types)) {
		// When appending, a column of the table may be absent from the new files.
		if column.Find(in.fields, strings.TrimSpace(name)) < 0 && column.Find(in.Prior, name) < 0 {
			var names []string
			for _, field := range in.fields {
				names = append(names, strconv.Quote(field.Name))
			}
			err := fmt.Errorf("--type names the column %q, but the source has %s", name, list(names))
			if slices.ContainsFunc(in.parts, func(p *part) bool { return p.format == jsonFormat }) {
				return undecided{err}
			}
			return err
		}
	}
	return nil
}
