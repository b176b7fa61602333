package join

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Ripple makes a step join a prefix of the uniform family, empty until Grow.
func (l *Loader) Ripple(ctx context.Context, step *Step) error {
	family, err := step.Table.Family(ctx, 0)
	if err != nil {
		return err
	}
	step.sides = nil
	step.Sample = &Sample{family: family, drawn: make([]int64, len(family.Sizes)), arrived: group.NewTable(expr.Types(step.Probe))}
	return nil
}

// Rows returns how many rows a ripple has loaded.
func (s *Sample) Rows() int64 { return int64(len(s.StratumOf)) }

// Left returns how many stored rows a ripple has not loaded.
func (s *Sample) Left() (rows int64) {
	for h, drawn := range s.drawn {
		rows += s.family.Stored[h] - drawn
	}
	return rows
}

// Grow extends a ripple to about this many rows. undo takes the increment back;
// it is nil where there was nothing to add.
func (l *Loader) Grow(ctx context.Context, p *Plan, step *Step, rows int64) (undo func(), _ error) {
	s := step.Sample
	before, after := s.drawn, slices.Clone(s.drawn)
	for h, size := range s.family.Sizes {
		after[h] = max(before[h], min(s.family.Stored[h], int64(float64(rows)*float64(size)/float64(step.Table.Rows()))+2))
	}
	pieces, err := s.family.Pieces(ctx, stretches(before, after))
	if err != nil || len(pieces) == 0 {
		return nil, err
	}
	increment, err := l.collect(ctx, p, step, pieces, "")
	if err != nil {
		return nil, err
	}
	added := scan.Rows(pieces...)
	if increment.index, err = newIndex(ctx, step, increment.vectors, int(added)); err != nil {
		return nil, err
	}
	increment.first = int64(len(s.StratumOf))
	s.drawn, s.StratumOf, step.sides = after, appendStrata(s.StratumOf, pieces), append(step.sides, increment)
	l.RowsRead += added
	return func() {
		s.drawn, s.StratumOf, step.sides = before, s.StratumOf[:increment.first], step.sides[:len(step.sides)-1]
	}, nil
}

// Repeats reports whether a key is seen twice among a few of a table's rows, which
// rules out a foreign key without reading the table.
func (l *Loader) Repeats(ctx context.Context, p *Plan, step *Step) (bool, error) {
	const glanceRows = 4096
	type repeatsKey string
	keys, plain := step.keyName()
	repeats, err := remember(step.Table.Table, plain, repeatsKey(keys), func() (*bool, int64, error) {
		trial, glance := *step, Loader{Budget: l.Budget}
		if err := glance.Ripple(ctx, &trial); err != nil {
			return nil, 0, err
		}
		_, err := glance.Grow(ctx, p, &trial, glanceRows)
		return new(len(trial.sides) > 0 && trial.sides[0].longest > 1), 1, err
	})
	return err == nil && *repeats, err
}
