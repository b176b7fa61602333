package approx

import (
	"cmp"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/cell"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

func confidence(q *join.Block) float64 { return cmp.Or(q.Goal.Confidence, 0.95) }

func (l *Loop) level() estimate.Level {
	alpha := (1 - confidence(l.query)) / l.claims / float64(l.sheet.Intervals)
	if l.Recipe == Textbook {
		alpha *= 2
	}
	if !l.proven() {
		return estimate.NewLevel(estimate.Guarded, alpha, 1)
	}
	sizes := 1.0
	if l.plan.Driver.Sample == nil {
		sizes = 2 + gridSteps*math.Log2(max(float64(l.cover.Size())/leastHurriedPilotRows, 1))
	}
	return estimate.NewLevel(estimate.Method(l.query.Goal.Method), alpha, int(sizes+1)*l.sheet.Spec.Terms())
}

// exposure says how much one unread unit of any sampled table could matter to a slice.
func (l *Loop) exposure(s *slice) estimate.Exposure {
	var exposure estimate.Exposure
	var weight float64
	for _, place := range s.places {
		exposure.Add(l.design.Draws[place])
		if len(l.design.Joined) > 0 {
			weight = max(weight, l.design.Draws[place].Weight())
		}
	}
	exposure = exposure.Clustered(float64(l.unitRows) * l.plan.Fanout(0))
	for i, step := range l.plan.Steps {
		if step.Sample != nil {
			exposure.Joined = max(exposure.Joined, weight*step.Sample.Guard()*l.plan.Fanout(i+1))
		}
	}
	if l.Recipe != 0 {
		exposure.Guard = min(exposure.Guard, math.SmallestNonzeroFloat64)
	}
	return exposure
}

// slot returns a group's key, or an aggregate that the statistics give.
func (l *Loop) slot(g, slot int) column.Value {
	group := &l.ledger.Groups[g]
	if slot >= len(l.query.Keys) {
		return l.known.Slots[slot].Value(int(group.Slice))
	}
	place, covered := slices.BinarySearch(l.cover.Keys, slot)
	if covered {
		return l.cover.Slices.Keys[place].Value(int(group.Slice))
	}
	return l.ledger.Keys.Keys[slot-place].Value(int(group.Key))
}

// estimated reports whether a group's cells come from the ledger.
func (l *Loop) estimated(g int) bool { return l.slices[l.ledger.Groups[g].Slice].state != whole }

// exists reports whether a group is sure to be in the exact answer, HAVING and LIMIT aside.
func (l *Loop) exists(g int) bool {
	return l.ledger.Groups[g].Seen() || len(l.query.Keys) == 0 || l.cover.Decided && l.plan.Driver.Sample == nil
}

func (l *Loop) gapOf(g int) selector.Gap {
	switch {
	case l.out[g]:
		return selector.Gap{}
	case !l.exists(g):
		return l.verdicts[g].Gap.Worse(cell.Unseen)
	}
	return l.verdicts[g].Gap
}

// judge estimates the groups whose rows have changed, and finds each slice's gap.
func (l *Loop) judge(final bool) error {
	groups := l.ledger.Groups
	l.verdicts = append(l.verdicts, make([]cell.Verdict, len(groups)-len(l.verdicts))...)
	for first := true; ; first = false {
		if err := l.estimate(final); err != nil {
			return err
		}
		claims, err := l.shortlist()
		if err != nil {
			return err
		}
		// More claims must widen every interval. Fewer may narrow them, once.
		if claims <= l.claims && (claims > l.claims*0.7 || !first) {
			break
		}
		l.claims = claims
		l.spoil()
	}
	seen := make([]bool, len(l.slices))
	for i := range l.slices {
		l.slices[i].gap = selector.Gap{}
	}
	for g := range groups {
		if s := &l.slices[groups[g].Slice]; s.state != whole {
			s.gap, seen[groups[g].Slice] = s.gap.Worse(l.gapOf(g)), true
		}
	}
	for i := range l.slices {
		if !seen[i] && l.slices[i].state != whole {
			l.slices[i].gap = cell.Unseen
		}
	}
	return nil
}

// spoil marks every verdict as out of date.
func (l *Loop) spoil() {
	for i := range l.slices {
		l.slices[i].stale = true
	}
}

func (l *Loop) estimate(final bool) error {
	for i := range l.slices {
		if s := &l.slices[i]; s.stale && s.state != whole {
			s.exposure = l.exposure(s)
		}
	}
	var g int
	subject := cell.Subject{Ledger: l.ledger, Level: l.level(), Final: final, Slot: func(slot int) column.Value { return l.slot(g, slot) }}
	for g = range l.verdicts {
		subject.Group = &l.ledger.Groups[g]
		s := &l.slices[subject.Group.Slice]
		if s.state == whole || !s.stale && !(final && l.verdicts[g].Provisional) {
			continue
		}
		subject.Spans, subject.JoinedSpans, subject.Exposure = s.spans, s.usual, s.exposure
		if err := l.sheet.Judge(&subject, &l.verdicts[g]); err != nil {
			return err
		}
	}
	for i := range l.slices {
		l.slices[i].stale = false
	}
	return nil
}
