package advise

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/analyze"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/query/internal/workload"
)

const indexBatchRows = 8192

// lookup is one that the table has or could have, with every column that some query reads.
type lookup struct {
	catalog.Lookup
	dimension *scan.Table
	partners  []int32 // of the sample's rows
}

func wholeColumn(ctx context.Context, t *scan.Table, col int) (*column.Vector, error) {
	pieces, err := t.Base(ctx)
	if err != nil {
		return nil, err
	}
	return t.Collect(ctx, pieces, col)
}

// index returns that of some columns of a table, or nil if they are no key.
func (p *Profile) index(ctx context.Context, t *scan.Table, columns []int) (*group.Unique, error) {
	name := fmt.Sprint(t.Name, columns)
	if index, known := p.indexes[name]; known || t.SamplesOnly || t.Rows() > math.MaxInt32 {
		return index, nil
	}
	keys, types := make([]*column.Vector, len(columns)), make([]column.Type, len(columns))
	for i, col := range columns {
		var err error
		if keys[i], err = wholeColumn(ctx, t, col); err != nil {
			return nil, err
		}
		types[i] = keys[i].Type
	}
	index, batch := group.NewUnique(types), make([]*column.Vector, len(keys))
	for from := 0; index != nil && from < int(t.Rows()); from += indexBatchRows {
		to := min(from+indexBatchRows, int(t.Rows()))
		for i, key := range keys {
			batch[i] = new(key.Slice(from, to))
		}
		if index.Add(batch, to-from) >= 0 {
			index = nil
		}
	}
	p.indexes[name] = index
	return index, ctx.Err()
}

// Judge is a synopsis.Judge that reads the dimensions.
type Judge struct {
	// Err is the first that reading met.
	Err error

	ctx      context.Context
	profile  *Profile
	patterns bool
}

// Judge returns one for a statement. Without patterns, it finds no column bulky.
func (p *Profile) Judge(ctx context.Context, patterns bool) *Judge {
	return &Judge{ctx: ctx, profile: p, patterns: patterns}
}

func (j *Judge) Unique(t *join.Table, columns []int) bool {
	if !(workload.Unread{}).Unique(t, columns) {
		return false
	}
	index, err := j.profile.index(j.ctx, t.Table, columns)
	j.Err = cmp.Or(j.Err, err)
	return index != nil
}

// Bulky goes by a few of the rows of a table that is not small.
func (j *Judge) Bulky(t *join.Table, col int) bool {
	if !j.patterns || t.Rows() <= mostStrata {
		return false
	}
	var values *column.Vector
	pieces, err := analyze.Uniform(j.ctx, t.Table, indexBatchRows)
	if err == nil {
		values, err = t.Collect(j.ctx, pieces, col)
	}
	if j.Err = cmp.Or(j.Err, err); err != nil {
		return false
	}
	distinct := group.NewTable([]column.Type{values.Type})
	distinct.Assign([]*column.Vector{values}, values.Len())
	return 2*distinct.Len() > values.Len()
}

func (p *Profile) lookupNamed(name string) *lookup {
	if at := slices.IndexFunc(p.lookups, func(l *lookup) bool { return strings.EqualFold(l.Name, name) }); at >= 0 {
		return p.lookups[at]
	}
	return nil
}

// adopt returns the profile's lookup for one whose Via is the profile's, or nil if the tables do not allow it.
func (p *Profile) adopt(ctx context.Context, wanted catalog.Lookup) (*lookup, error) {
	at := slices.IndexFunc(p.lookups, func(l *lookup) bool {
		return strings.EqualFold(l.Table, wanted.Table) && l.Via == wanted.Via && len(l.Keys) == len(wanted.Keys) && !slices.ContainsFunc(wanted.Keys, func(key string) bool {
			own := slices.Index(l.Keys, key)
			return own < 0 || !strings.EqualFold(l.From[own], wanted.From[slices.Index(wanted.Keys, key)])
		})
	})
	if at < 0 {
		l := &lookup{Lookup: wanted, dimension: p.snapshot.Table(wanted.Table)}
		if err := p.findPartners(ctx, l); err != nil || l.partners == nil {
			return nil, err
		}
		at, l.Name, l.Columns = len(p.lookups), p.freeName(l.Lookup), nil
		p.lookups = append(p.lookups, l)
	}
	l := p.lookups[at]
	for _, field := range wanted.Columns {
		if n, name, err := expr.Member(field.Name, l.dimension.Columns); err == nil {
			l.Hold(column.Field{Name: name, Type: n.Type})
		}
	}
	for _, field := range l.Fields() {
		if column.Find(p.fields, field.Name) < 0 {
			p.fields, p.columns = append(slices.Clip(p.fields), field), append(p.columns, nil)
		}
	}
	return l, nil
}

// freeName names a lookup after its table or, where that is taken, after what it starts from too. One that is built keeps its name.
func (p *Profile) freeName(l catalog.Lookup) string {
	if l.Read != (catalog.Contents{}) {
		return l.Name
	}
	taken := func(name string) bool {
		return p.lookupNamed(name) != nil || strings.EqualFold(name, p.table.Name) ||
			slices.ContainsFunc(p.table.Columns, func(f column.Field) bool {
				return strings.HasPrefix(strings.ToLower(f.Name), strings.ToLower(name)+".")
			})
	}
	name, longer := l.Table, cmp.Or(l.Via, l.From[0])+"_"+l.Table
	for n := 1; taken(name); n++ {
		if name = longer; n > 1 {
			name += strconv.Itoa(n)
		}
	}
	return name
}

// findPartners leaves them nil where a table or column is gone, or the key repeats.
func (p *Profile) findPartners(ctx context.Context, l *lookup) error {
	source, parent := p.table, p.lookupNamed(l.Via)
	if parent != nil {
		source = parent.dimension
	}
	if l.dimension == nil || p.table.SamplesOnly || l.Via != "" && parent == nil || len(l.From) != len(l.Keys) || len(l.Keys) == 0 {
		return nil
	}
	keys, values := make([]int, len(l.Keys)), make([]*column.Vector, len(l.Keys))
	l.From = slices.Clone(l.From)
	for i, key := range l.Keys {
		col := column.Find(source.Columns, l.From[i])
		if keys[i] = column.Find(l.dimension.Columns, key); col < 0 || keys[i] < 0 || source.Columns[col].Type != l.dimension.Columns[keys[i]].Type {
			return nil
		}
		var err error
		if l.From[i] = source.Columns[col].Name; parent != nil {
			values[i], err = parent.sampled(ctx, col)
		} else {
			err = p.load(ctx, []int{col})
			values[i] = p.columns[col]
		}
		if err != nil {
			return err
		}
	}
	index, err := p.index(ctx, l.dimension, keys)
	if index != nil {
		l.partners = index.Finder().Rows(nil, values, p.rows)
	}
	return err
}

// sampled returns a column of the dimension for the sample's rows.
func (l *lookup) sampled(ctx context.Context, col int) (*column.Vector, error) {
	all, err := wholeColumn(ctx, l.dimension, col)
	values := new(column.Vector)
	if err == nil {
		group.Partners(values, all, l.partners)
	}
	return values, err
}

// computed returns a column of the dimension, or a condition on those, for the sample's rows.
func (l *lookup) computed(ctx context.Context, text string) (*column.Vector, error) {
	n, _, err := expr.Member(text, l.dimension.Columns)
	columns := make([]*column.Vector, len(l.dimension.Columns))
	for _, col := range n.Slots(nil) {
		if err == nil {
			columns[col], err = l.sampled(ctx, col)
		}
	}
	if err != nil {
		return nil, err
	}
	return expr.NewEvaluator(n).Eval(columns, expr.Rows(0, len(l.partners)))
}

// lookUp returns one of the fields that lookups add.
func (p *Profile) lookUp(ctx context.Context, name string) (*column.Vector, error) {
	for _, l := range p.lookups {
		switch at := column.Find(l.Fields(), name); {
		case at == 0:
			found := new(column.Vector)
			group.Found(found, l.partners)
			return found, nil
		case at > 0:
			return l.computed(ctx, l.Columns[at-1].Name)
		}
	}
	return nil, fmt.Errorf("no lookup has the column %q", name)
}

// adoptBuilt adopts the table's own lookups.
func (p *Profile) adoptBuilt(ctx context.Context) error {
	for _, built := range p.table.Lookups {
		if l, err := p.adopt(ctx, built); l == nil {
			return cmp.Or(err, fmt.Errorf("table %s can no longer look up %s: glimpse build %[1]s says why", p.table.Name, built.Table))
		}
	}
	return nil
}

// renaming turns the names of a shape's own lookups into the profile's.
type renaming map[string]string

// adoptAll gives an entry the profile's names for its lookups. One that the tables do not allow becomes
// a table that is joined whole, and the columns that it starts from take the place of its own.
func (p *Profile) adoptAll(ctx context.Context, e *workload.Entry) (renaming, error) {
	names, asked, roots := renaming{}, e.Lookups, map[string][]string{}
	e.Lookups = nil
	for _, wanted := range asked {
		own, via := wanted.Name, wanted.Via
		var l *lookup
		var err error
		if wanted.Via = names[via]; via == "" || wanted.Via != "" {
			l, err = p.adopt(ctx, wanted)
		}
		switch {
		case err != nil:
			return nil, err
		case l != nil:
			names[own], wanted.Name = l.Name, l.Name
			e.Lookups = append(e.Lookups, wanted)
			continue
		case via == "":
			roots[own] = wanted.From
		default:
			roots[own] = roots[via]
		}
		e.Joined, e.Literals = append(slices.Clip(e.Joined), wanted.Table), nil
	}
	members := func(text string) (all []string) {
		for _, name := range sql.DottedNames(text) {
			if from, failed := roots[name.Table]; failed {
				return from
			}
		}
		return []string{names.text(text)}
	}
	groups, filters := e.Groups, e.Filters
	e.Groups, e.Filters, e.Measures = nil, nil, slices.Clone(e.Measures)
	for _, text := range groups {
		e.Groups = append(e.Groups, members(text)...)
	}
	for _, f := range filters {
		for _, text := range members(f.Member) {
			if text != names.text(f.Member) {
				f = workload.Filter{}
			}
			e.Filters = append(e.Filters, workload.Filter{Member: text, Values: f.Values, Share: f.Share})
		}
	}
	for i, name := range e.Measures {
		e.Measures[i] = names.column(name)
	}
	return names, nil
}

func (r renaming) column(name string) string {
	if own, rest, dotted := strings.Cut(name, "."); dotted && r[own] != "" {
		return r[own] + "." + rest
	}
	return name
}

// text renames the columns of some SQL, in which the looked-up ones are quoted.
func (r renaming) text(text string) string {
	for _, token := range slices.Backward(sql.Tokens(text)) {
		if token.Kind == sql.QuotedToken {
			text = text[:token.Start] + sql.QuoteName(r.column(token.Text)) + text[token.End:]
		}
	}
	return text
}

// bind returns an expression of a statement over the profile's fields, which it loads.
func (p *Profile) bind(ctx context.Context, n *expr.Node, of *workload.Literals, names renaming) (*expr.Node, error) {
	n = n.Rewrite(func(part *expr.Node) *expr.Node {
		if part.Op != expr.Slot {
			return nil
		}
		return expr.NewSlot(column.Find(p.fields, names.column(of.Driver.Columns[part.Slot-of.Driver.Offset].Name)), part.Type)
	})
	return n, p.load(ctx, n.Slots(nil))
}
