package advise

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/analyze"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// So many rows show a stratum of a hundred-thousandth of the table.
const profileRows = 1 << 18

// Profile is a uniform sample of a table, from which the strata of any column set are predicted.
type Profile struct {
	snapshot *scan.Snapshot
	table    *scan.Table
	pieces   []scan.Piece
	rows     int
	weight   float64 // the table's rows for each of the sample's
	// fields are the table's columns, and then those of lookups, which are all adopted before any is read.
	fields  []column.Field
	columns []*column.Vector // nil until needed
	lookups []*lookup
	indexes map[string]*group.Unique // nil for a key that repeats
	members map[string]*member
	refined map[[2]*member]bool
}

// member is a column or expression, evaluated on the sample.
type member struct {
	profile *Profile
	text    string // SQL
	name    string // as a column set has it
	node    *expr.Node
	partition
}

// partition numbers the sample's rows by their values.
type partition struct {
	ids           []int32 // of each row
	firsts, sizes []int32 // of each id
}

// NewProfile samples a table that has rows.
func NewProfile(ctx context.Context, snapshot *scan.Snapshot, t *scan.Table) (*Profile, error) {
	pieces, err := analyze.Uniform(ctx, t, profileRows)
	rows := scan.Rows(pieces...)
	return &Profile{
		snapshot: snapshot, table: t, pieces: pieces, rows: int(rows), weight: float64(t.Rows()) / float64(rows),
		fields: t.Columns, columns: make([]*column.Vector, len(t.Columns)),
		indexes: map[string]*group.Unique{}, members: map[string]*member{}, refined: map[[2]*member]bool{},
	}, err
}

// load reads the sample's rows of some columns.
func (p *Profile) load(ctx context.Context, columns []int) (err error) {
	for _, col := range columns {
		switch {
		case p.columns[col] != nil || err != nil:
		case col < len(p.table.Columns):
			p.columns[col], err = p.table.Collect(ctx, p.pieces, col)
		default:
			p.columns[col], err = p.lookUp(ctx, p.fields[col].Name)
		}
	}
	return err
}

// member returns nil for what no family of the table can be built on: a column
// that it no longer has, or an expression that fails on its rows.
func (p *Profile) member(ctx context.Context, text string) (*member, error) {
	node, name, err := expr.Member(text, p.fields)
	if err != nil {
		return nil, nil
	}
	for _, m := range p.members {
		if m.node.Same(node) {
			return m, nil
		}
	}
	if err := p.load(ctx, node.Slots(nil)); err != nil {
		return nil, err
	}
	values, err := expr.NewEvaluator(node).Eval(p.columns, expr.Rows(0, p.rows))
	if err != nil {
		return nil, nil
	}
	m := &member{profile: p, text: name, name: name, node: node, partition: p.partition([]*column.Vector{values})}
	if node.Op == expr.Slot {
		m.text = sql.QuoteName(name)
	}
	p.members[name] = m
	return m, nil
}

func (p *Profile) partition(vectors []*column.Vector) partition {
	types := make([]column.Type, len(vectors))
	for i, v := range vectors {
		types[i] = v.Type
	}
	found := partition{ids: group.NewTable(types).Assign(vectors, p.rows)}
	for row, id := range found.ids {
		if int(id) == len(found.sizes) {
			found.firsts, found.sizes = append(found.firsts, int32(row)), append(found.sizes, 0)
		}
		found.sizes[id]++
	}
	return found
}

// joint returns the partition by several members.
func (p *Profile) joint(members []*member) partition {
	vectors := make([]*column.Vector, len(members))
	for i, m := range members {
		vectors[i] = &column.Vector{Type: column.Int, Ints: make([]int64, p.rows)}
		for row, id := range m.ids {
			vectors[i].Ints[row] = int64(id)
		}
	}
	return p.partition(vectors)
}

// distinct predicts a member's values in the table.
func (p *Profile) distinct(m *member) int64 {
	if c := p.table.Statistics.Column(m.name); c != nil {
		return max(c.Distinct, int64(len(m.sizes)))
	}
	missed, _ := p.unseen(m.partition)
	return int64(len(m.sizes)) + int64(missed)
}

// unseen predicts the values that the sample missed, and counts those that it has once.
func (p *Profile) unseen(found partition) (missed, singles float64) {
	var f [5]float64
	for _, size := range found.sizes {
		f[min(size, 4)]++
	}
	return analyze.Unseen(f[1], f[2], f[3], p.weight-1), f[1]
}

// family is a column set with its predicted strata.
type family struct {
	members []*member
	// sizes has the strata in the sample, each with its first row, and then those that it missed.
	sizes  []int64
	firsts []int32
	built  bool
	fixed  bool
}

// family predicts a column set's strata. The sample's strata of one row share
// their weight with those that it missed.
func (p *Profile) family(members []*member) *family {
	found := p.joint(members)
	missed, singles := p.unseen(found)
	for _, m := range members {
		missed = max(missed, float64(p.distinct(m))-float64(len(found.sizes)))
	}
	missed = min(missed, mostStrata)
	small := max(1, int64(math.Round(p.weight*singles/max(singles+missed, 1))))
	sizes := slices.Repeat([]int64{small}, len(found.sizes)+int(missed))
	for h, size := range found.sizes {
		if size > 1 {
			sizes[h] = int64(math.Round(p.weight * float64(size)))
		}
	}
	return &family{members: members, sizes: sizes, firsts: found.firsts}
}

// reads reports whether a member of the family reads a column.
func (f *family) reads(col int) bool {
	return slices.ContainsFunc(f.members, func(m *member) bool { return slices.Contains(m.node.Slots(nil), col) })
}

// determines reports whether the family's strata each have one value of a member.
func (f *family) determines(m *member) bool {
	return slices.ContainsFunc(f.members, func(own *member) bool {
		return own == m || own.node.Op == expr.Slot && slices.Equal(m.node.Slots(nil), []int{own.node.Slot}) || own.refines(m)
	})
}
