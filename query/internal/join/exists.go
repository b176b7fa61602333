package join

import (
	"cmp"
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// existence is the working memory of a join that asks only whether a row has a partner.
type existence struct {
	has     []uint8 // by position
	open    []int32 // positions with partners yet to try
	rows    []int32
	flags   column.Vector
	flagged []*column.Vector
}

// exists is a Semi, Anti or Mark join. It copies no column.
func (s *stage) exists(ctx context.Context, in Batch, keys []*column.Vector) (out Batch, err error) {
	from := s.sides[0]
	found := s.find(from, keys, len(in.Rows))
	s.has, s.open = column.Resize(s.has, len(found)), s.open[:0]
	for position, key := range found {
		s.has[position] = 0
		switch {
		case len(s.partnersOf(from, position, key)) == 0 || s.screened != nil && s.screened[key+1] == noPartner:
		case s.checked:
			s.open = append(s.open, int32(position))
		default:
			s.has[position] = 1
		}
	}
	if err := s.tryPartners(ctx, in, from, found); err != nil {
		return out, err
	}
	out.Slots, s.rows = in.Slots, s.rows[:0]
	if s.Table.Kind == plan.Mark {
		s.flags.Reset(column.Bool, int(in.Rows[len(in.Rows)-1])+1)
		for position, row := range in.Rows {
			s.flags.Bools[row] = s.has[position]
		}
		s.flagged = append(s.flagged[:0], in.Slots...)
		s.flagged[s.Table.Found], out.Slots = &s.flags, s.flagged
	}
	for position, row := range in.Rows {
		if s.Table.Kind == plan.Mark || (s.has[position] == 1) == (s.Table.Kind == plan.Semi) {
			s.rows = append(s.rows, row)
		}
	}
	if out.Rows, err = s.after.Select(out.Slots, s.rows); err != nil {
		return out, err
	}
	s.origins = s.origins[:0]
	for position := 0; len(s.origins) < len(out.Rows); position++ {
		if in.Rows[position] == out.Rows[len(s.origins)] {
			s.origins = append(s.origins, in.Origins[position])
		}
	}
	out.Origins = s.origins
	return out, nil
}

// tryPartners looks, for each open row, for a partner that passes the residual. Each
// round tries twice as many as the one before, so a row whose first partner passes costs one pair.
func (s *stage) tryPartners(ctx context.Context, in Batch, from *side, found []int32) error {
	for first, last := 0, 1; len(s.open) > 0; first, last = last, last+min(last+1, batchRows) {
		for _, position := range s.open {
			partners := s.partnersOf(from, int(position), found[position])
			for _, partner := range partners[first:min(last, len(partners))] {
				s.positions, s.partners = append(s.positions, position), append(s.partners, partner)
			}
			if len(s.positions) >= batchRows {
				if err := cmp.Or(s.tryPairs(in, from), ctx.Err()); err != nil {
					return err
				}
			}
		}
		if err := s.tryPairs(in, from); err != nil {
			return err
		}
		still := s.open[:0]
		for _, position := range s.open {
			if s.has[position] == 0 && len(s.partnersOf(from, int(position), found[position])) > last {
				still = append(still, position)
			}
		}
		s.open = still
	}
	return nil
}

func (s *stage) tryPairs(in Batch, from *side) error {
	if len(s.positions) == 0 {
		return nil
	}
	s.gather(in, from, s.positions, s.partners)
	passed, err := s.residual.Select(s.slots, expr.Rows(0, len(s.positions)))
	for _, pair := range passed {
		s.has[s.positions[pair]] = 1
	}
	s.positions, s.partners = s.positions[:0], s.partners[:0]
	return err
}
