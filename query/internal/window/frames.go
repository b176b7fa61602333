package window

import (
	"context"
	"errors"
	"sort"

	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Frames returns the places that each place sees, and charges them to an account.
func (l *Layout) Frames(ctx context.Context, frame plan.Frame, account *memory.Account) (aggregate.Frames, error) {
	frames := aggregate.Frames{Parts: map[sql.FrameExclusion]int{sql.ExcludeNone: 1, sql.ExcludeCurrentRow: 2, sql.ExcludeGroup: 2, sql.ExcludeTies: 3}[frame.Exclude]}
	if err := account.Grow(8 * int64(frames.Parts*len(l.Rows))); err != nil {
		return frames, err
	}
	start, err := l.edge(ctx, frame.Unit, frame.Start, 0, account)
	if err != nil {
		return frames, err
	}
	end, err := l.edge(ctx, frame.Unit, frame.End, 1, account)
	if err != nil {
		return frames, err
	}
	frames.Spans = make([]aggregate.Span, 0, frames.Parts*len(l.Rows))
	for place, partition := range l.places(ctx) {
		from := start(place, partition)
		to := max(end(place, partition), from)
		add := func(low, high int32) {
			frames.Spans = append(frames.Spans, aggregate.Span{From: min(max(low, from), to), To: min(max(high, from), to)})
		}
		if frame.Exclude == sql.ExcludeNone {
			add(from, to)
			continue
		}
		hole := aggregate.Span{From: place, To: place + 1}
		if frame.Exclude != sql.ExcludeCurrentRow {
			hole = l.peersOf(place)
		}
		if add(from, hole.From); frame.Exclude == sql.ExcludeTies {
			add(place, place+1)
		}
		add(hole.To, to)
	}
	return frames, ctx.Err()
}

// edgeFunc finds one end of a place's frame.
type edgeFunc func(place int32, partition aggregate.Span) int32

// edge returns the first place of each frame where past is 0, and the place after its last where past is 1.
func (l *Layout) edge(ctx context.Context, unit sql.FrameUnit, edge plan.Edge, past int32, account *memory.Account) (edgeFunc, error) {
	switch {
	case edge.Kind == sql.UnboundedPreceding:
		return func(_ int32, partition aggregate.Span) int32 { return partition.From }, nil
	case edge.Kind == sql.UnboundedFollowing:
		return func(_ int32, partition aggregate.Span) int32 { return partition.To }, nil
	case edge.Kind == sql.CurrentRow && unit == sql.Rows:
		return func(place int32, _ aggregate.Span) int32 { return place + past }, nil
	case edge.Kind == sql.CurrentRow:
		return func(place int32, _ aggregate.Span) int32 { return l.PeerStarts[l.Peers[place]+past] }, nil
	}
	values, err := l.byRow(ctx, edge.Value, account)
	if err != nil {
		return nil, err
	}
	if unit == sql.Range {
		return l.rangeEdge(values, int(past)), nil
	}
	for i := range values.Len() {
		if values.IsNull(i) {
			return nil, errors.New("the distance to the edge of a window's frame is NULL")
		}
	}
	moved := func(place, from, least, greatest int32) int32 {
		distance, _ := values.integer(l.Rows[place])
		if edge.Kind == sql.Preceding {
			distance = -distance
		}
		return int32(min(max(int64(from+past)+distance, int64(least)), int64(greatest)))
	}
	if unit == sql.Rows {
		return func(place int32, partition aggregate.Span) int32 {
			return moved(place, place, partition.From, partition.To)
		}, nil
	}
	return func(place int32, partition aggregate.Span) int32 {
		return l.PeerStarts[moved(place, l.Peers[place], l.Peers[partition.From], l.Peers[partition.To-1]+1)]
	}, nil
}

// rangeEdge finds each row's value among the sort keys. It is mostly at or just after that of the row before.
func (l *Layout) rangeEdge(values byRow, past int) edgeFunc {
	const nearby = 4
	key, found := l.keys[0], int32(0)
	return func(place int32, partition aggregate.Span) int32 {
		value := values.index(l.Rows[place])
		reached := func(at int32) bool {
			return at == partition.To || key.Compare(l.Rows[at], values.Vector, value) >= past
		}
		if found <= partition.From || reached(found-1) {
			found = partition.From
		}
		for range nearby {
			if reached(found) {
				return found
			}
			found++
		}
		found += int32(sort.Search(int(partition.To-found), func(i int) bool { return reached(found + int32(i)) }))
		return found
	}
}
