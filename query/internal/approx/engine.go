package approx

import (
	"context"
	"errors"

	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/tally"
)

// Engine adds up rows where a copy of the samples lies, in place of the store.
type Engine func(context.Context, Order) (tally.Sums, error)

// ErrNotThere is an Engine's answer for stretches that it lacks. The store then supplies them.
var ErrNotThere = errors.New("the engine lacks these rows")

// Order asks for the moments of the rows that pass Plan's filter, by part and Keys.
type Order struct {
	Plan  *join.Plan
	Cover *cover.Cover
	Spec  *tally.Spec
	Keys  []*expr.Node
	Cuts  []Cut
	// Stretches name sampled rows, of which those beyond a cut are left out. A
	// row's part is its stretch's Label. Without stretches, the order is for the
	// rows beyond any cut, each once; a row's part is then len(Cover.Strata) plus its slice.
	Stretches []scan.Stretch
}

func (l *Loop) ask(ctx context.Context, stretches []scan.Stretch) ([]*tally.Tally, error) {
	sums, err := l.Engine(ctx, Order{l.plan, l.cover, &l.sheet.Spec, l.keys, l.cuts, stretches})
	if err != nil {
		return nil, err
	}
	lane := tally.New(&l.sheet.Spec, expr.Types(l.keys), len(l.design.Draws))
	lane.AddSums(sums)
	return []*tally.Tally{lane}, nil
}
