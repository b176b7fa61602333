package operator

import (
	"context"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// PlanOver is Plan where some pieces stand for each table. What it reads is not reported.
func (r *Runner) PlanOver(ctx context.Context, types plan.Types, n plan.Node, outputs []*expr.Node, rows map[*plan.Scan][]scan.Piece) (*Query, error) {
	own := &Runner{Snapshot: r.Snapshot, Workers: r.Workers, Budget: r.Budget, samples: map[*sql.TableSample]*scan.TableSample{}}
	var sampled func(plan.Node) plan.Node
	sampled = func(n plan.Node) plan.Node {
		whole, ok := n.(*plan.Scan)
		if !ok {
			return plan.MapInputs(n, sampled)
		}
		part := *whole
		part.Sample = new(sql.TableSample)
		own.samples[part.Sample] = &scan.TableSample{Pieces: rows[whole], Rows: scan.Rows(rows[whole]...)}
		return &part
	}
	return own.Plan(ctx, types, sampled(n), outputs)
}
