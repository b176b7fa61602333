package approx

import (
	"context"
	"math"
)

// Outlook is what a grouping's sample is likely to give.
type Outlook struct {
	// Rows predicts all that would be read of it, where it Serves.
	Rows int64
	// Serves says that its stored rows are likely to meet the bound.
	Serves bool
}

// Probe reads a little more of a grouping's sample until it can be predicted, and has shown
// the groups that it must. It stops short of so many rows. Like Run, it may return a *flow.Refusal.
func (l *Loop) Probe(ctx context.Context, g Grouping, most int64) (Outlook, error) {
	const growth = 6
	in := l.inputs[l.find(g)]
	for !l.endless() && l.Deadline.IsZero() {
		targets := make([]int64, len(in.slices))
		for i, s := range in.slices {
			if !in.open(i) && !in.lacksGroups() {
				continue
			}
			reading := in.Sampler.Reading(i)
			if reading.Gap = s.gap; reading.Hopeless() {
				return Outlook{}, nil
			}
			if (in.lacksGroups() || s.gap.Vague() || reading.OutOfReach() && !reading.Whole) && reading.Rows < reading.StoredRows {
				targets[i] = growth * reading.Rows
			}
		}
		next := in.Sampler.Plan(targets)
		if next.Rows == 0 || in.sample.RowsRead+next.Rows > most {
			break
		}
		if err := l.look(ctx, []step{{in, next}}, next.Rows); err != nil {
			return Outlook{}, err
		}
	}
	return in.outlook(), nil
}

// lacksGroups reports whether the sample has yet to show some of the groups that another's strata name.
func (in *input) lacksGroups() bool { return len(in.groups) < in.Named }

func (in *input) outlook() Outlook {
	o := Outlook{Rows: in.sample.RowsRead, Serves: !in.lacksGroups()}
	for i, s := range in.slices {
		if !in.open(i) {
			continue
		}
		reading := in.Sampler.Reading(i)
		switch reading.Gap = s.shownGap; {
		case !reading.OutOfReach():
			o.Rows += int64(math.Ceil(float64(reading.Rows) * (reading.Growth() - 1)))
		case reading.Whole:
			o.Rows += reading.StoredRows
		default:
			o.Serves = false
		}
	}
	return o
}
