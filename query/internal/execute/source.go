package execute

import (
	"context"
	"errors"
	"fmt"

	"github.com/glimpse/glimpse/query/internal/engine"
	"github.com/glimpse/glimpse/query/internal/exact"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// atSource has ClickHouse compute an exact answer from the table that was
// imported. Where it cannot, it still filters the rows and picks their columns.
func (s *statement) atSource(ctx context.Context, source *engine.Source, p *join.Plan, skip *output.Groups) (answer *output.Answer, err error) {
	defer source.Close()
	lost := func(err error) error {
		return fmt.Errorf("%s %w, and its source cannot be read again: %w", p.Driver.Name, errNoRows, err)
	}
	if err := source.Open(ctx); err != nil {
		return nil, lost(err)
	}
	answer = &output.Answer{Source: output.FromBase, RowsRead: p.Driver.Rows(), Notes: []string{fmt.Sprintf("exact cells come from %s", source.Address)}}
	feed := func(add func(context.Context, []scan.Piece) error) error {
		return source.Rows(ctx, func(piece scan.Piece) error { return add(ctx, []scan.Piece{piece}) })
	}
	if !s.query.Grouped {
		lister := output.NewLister(p, s.Workers, s.Budget)
		if err := feed(lister.Add); err != nil && !errors.Is(err, output.ErrFull) {
			return nil, err
		}
		answer.Rows, answer.RowsRead = lister.Finish(), lister.RowsRead
	} else if sql, refusal := source.GroupsSQL(); refusal == nil {
		answer.Groups, err = source.Groups(ctx, sql, skip, s.Budget)
	} else {
		answer.Notes = append(answer.Notes, fmt.Sprintf("%v, so the rows crossed the network", refusal))
		aggregator := exact.NewAggregator(p, s.Workers, s.Budget, skip)
		if err = feed(aggregator.Add); err == nil {
			answer.Groups, err = aggregator.Finish()
		}
	}
	if err != nil {
		return nil, err
	}
	if err := source.Check(ctx); err != nil {
		return nil, lost(err)
	}
	return answer, nil
}
