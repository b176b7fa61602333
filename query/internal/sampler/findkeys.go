package sampler

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Each group is held against each block, so only so many are looked for.
const mostSoughtGroups = 1024

// box has a range for each grouping key.
type box []expr.Range

// isKnown reports whether a value's range can be held against another. No range rules out a NULL or a text.
func isKnown(value expr.Range) bool { return value.Low <= value.High && value != scan.Unbounded }

func (b box) saysNothing() bool { return !slices.ContainsFunc(b, isKnown) }

func (b box) meets(other box) bool {
	for i, own := range b {
		if isKnown(own) && (own.Low > other[i].High || own.High < other[i].Low) {
			return false
		}
	}
	return true
}

// keyRows is rows of the driver among which are all rows of some groups.
type keyRows struct {
	pieces   []scan.Piece
	fromBase bool

	plan   *join.Plan
	room   int64 // for more rows
	keys   []rangedKey
	sought []box
	// unread bounds the keys in each part of the table that pieces leave out.
	unread []box
}

// rangedKey is a grouping key as a number. A CASE that yields fixed texts has their places in labels.
type rangedKey struct {
	*expr.Node
	labels []string
}

func newRangedKey(key *expr.Node) (k rangedKey) {
	if key.Op != expr.Case || key.Type != column.String {
		return rangedKey{Node: key}
	}
	k.Node = &expr.Node{Op: expr.Case, Type: column.Int, Args: slices.Clone(key.Args)}
	for i, arg := range key.Args {
		if i%2 == 0 && i < len(key.Args)-1 {
			continue // a condition
		}
		if arg.Op != expr.Constant {
			return rangedKey{Node: key}
		}
		k.labels = append(k.labels, arg.Value.Text)
		k.Args[i] = k.constant(arg.Value)
	}
	return k
}

func (k rangedKey) constant(value column.Value) *expr.Node {
	if k.labels != nil {
		value = column.Value{Type: column.Int, Int: int64(slices.Index(k.labels, value.Text)), Null: value.Null}
	}
	return expr.NewConstant(value)
}

// findKeys finds the rows of count groups from the ranges that their keys can have in each block, and
// in the rows that are no outliers. It returns nil where that leaves more than so many rows.
func findKeys(ctx context.Context, p *join.Plan, keys []*column.Vector, count int, most int64) (*keyRows, error) {
	r := &keyRows{plan: p, room: most}
	for _, key := range p.Query.Keys {
		r.keys = append(r.keys, newRangedKey(key))
	}
	for row := range min(count, mostSoughtGroups) {
		r.sought = append(r.sought, r.point(keys, row))
	}
	if count > mostSoughtGroups || !p.Driver.HasBase() || slices.ContainsFunc(r.sought, box.saysNothing) {
		return nil, nil
	}
	blocks, err := p.Driver.BaseWithin(ctx, p.Bounds())
	for err == nil && len(blocks) > 0 && r.room >= 0 {
		own := 1
		for own < len(blocks) && blocks[own].Segment == blocks[0].Segment {
			own++
		}
		err, blocks = r.addSegment(ctx, blocks[:own]), blocks[own:]
	}
	if err != nil || r.room < 0 {
		return nil, err
	}
	return r, nil
}

func (r *keyRows) point(keys []*column.Vector, row int) (b box) {
	for i, key := range r.keys {
		b = append(b, key.constant(keys[i].Value(row)).Range(nil))
	}
	return b
}

func (r *keyRows) boxOf(slots []expr.Range) box {
	b := make(box, len(r.keys))
	for i, key := range r.keys {
		b[i] = key.Range(slots)
	}
	return b
}

func (r *keyRows) mayHave(b box) bool {
	return slices.ContainsFunc(r.sought, func(point box) bool { return point.meets(b) })
}

// hasAll reports whether the pieces have every row of a group.
func (r *keyRows) hasAll(keys []*column.Vector, row int) bool {
	return !slices.ContainsFunc(r.unread, r.point(keys, row).meets)
}

// addSegment takes a segment's outliers if the groups lie among those alone, and otherwise the blocks that may have them.
func (r *keyRows) addSegment(ctx context.Context, blocks []scan.Piece) error {
	driver, segment := r.plan.Driver, blocks[0].Segment
	slots := slices.Repeat([]expr.Range{scan.Unbounded}, r.plan.Width())
	read := slices.DeleteFunc(expr.Slots(nil, r.plan.Query.Keys), func(slot int) bool { return !driver.Has(slot) })
	for _, slot := range read {
		lists := driver.Segments[segment].Outliers
		list := slices.IndexFunc(lists, func(list catalog.Outliers) bool { return list.Column == driver.Columns[slot-driver.Offset].Name })
		if list < 0 {
			continue
		}
		level := lists[list].Levels[len(lists[list].Levels)-1]
		// The level compares floats, to which an int or a decimal may have been rounded.
		slots[slot] = expr.Range{Low: math.Nextafter(level.Low, math.Inf(-1)), High: math.Nextafter(level.High, math.Inf(1))}
		if inside := r.boxOf(slots); !r.mayHave(inside) {
			pieces, err := driver.OutlierRows(ctx, segment, list, level.Rows)
			r.pieces, r.unread, r.room = append(r.pieces, pieces...), append(r.unread, inside), r.room-level.Rows
			return err
		}
		slots[slot] = scan.Unbounded
	}
	for i := 0; i < len(blocks) && r.room >= 0; i++ {
		for _, slot := range read {
			var err error
			if slots[slot], err = blocks[i].Range(ctx, slot-driver.Offset); err != nil {
				return err
			}
		}
		if b := r.boxOf(slots); r.mayHave(b) {
			r.pieces, r.fromBase, r.room = append(r.pieces, blocks[i]), true, r.room-scan.Rows(blocks[i])
		} else if len(r.unread) == 0 || !slices.Equal(b, r.unread[len(r.unread)-1]) {
			r.unread = append(r.unread, b)
		}
	}
	return nil
}
