package approx

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/selector"
)

const (
	// A first look is small, but gives each slice enough rows to predict from.
	pilotRows, leastPilotRows, mostPilotRows = 2048, 256, 1024
	// Every look has a cost for each stratum, so one with fewer rows than this for each saves nothing.
	pilotStratumRows = 3
	// Under a deadline it must also be quick, however many slices there are.
	leastHurriedPilotRows = 8
	// Past this share of the exact scan's rows, a step is not worth taking.
	worthShare = 0.6
	// Once an exact scan is certain, other groups read on only while that is cheap beside it.
	asideShare, asideRows = 0.04, 100_000
	// Estimates on the way to an exact answer take at most this share of its rows.
	previewShare = 0.125
	// While HAVING or LIMIT may yet drop groups, short steps let it do so before they cost much.
	contestedGrowth = 3
	// A step that adds less than this to a slice's worth is its last.
	leastGain = 1.03
	// Distribution-free bounds hold at sizes fixed in advance: this many for each doubling.
	gridSteps = 2
)

// step is what a look reads.
type step struct {
	drawn []int64 // by place, after the look
	whole []int32 // slices
	rows  int64
	// ripple is how many rows the ripple's other table is to have given.
	ripple int64
}

// timing is what the last look cost.
type timing struct {
	rows             int64
	reading, judging time.Duration
}

// reserve returns the time to keep back for estimating from a sample that has grown by a factor.
func (t timing) reserve(growth float64) time.Duration {
	return time.Duration(2 * growth * float64(t.judging))
}

// RowTime returns what a row has cost.
func (l *Loop) RowTime() float64 { return l.timing.reading.Seconds() / float64(max(l.timing.rows, 1)) }

func (l *Loop) proven() bool { return l.query.Goal.Method != "" && l.query.Goal.Method != "bootstrap" }

// endless reports that there is no bound to stop at.
func (l *Loop) endless() bool { return l.query.Goal.Relative == 0 && l.query.Goal.Absolute == 0 }

func (l *Loop) ripple() *join.Step {
	for _, step := range l.plan.Steps {
		if step.Sample != nil && !step.Sample.Walks() {
			return step
		}
	}
	return nil
}

func (l *Loop) pilotSize(s *slice) int64 {
	least := max(leastPilotRows, pilotStratumRows*len(s.places))
	if !l.Deadline.IsZero() {
		least = leastHurriedPilotRows
	}
	return int64(max(min(pilotRows/len(l.slices), mostPilotRows), least))
}

func (l *Loop) firstStep() step {
	next := step{drawn: slices.Clone(l.drawn)}
	for i := range l.slices {
		if l.slices[i].state == sampling {
			l.aim(&next, i, l.pilotSize(&l.slices[i]))
		}
	}
	next.ripple = next.rows
	return next
}

// aim adds to a step what brings a slice to about this many rows. Its strata are
// read at one rate, but for at least two rows each, which a variance needs.
func (l *Loop) aim(next *step, i int, target int64) {
	s, family := &l.slices[i], l.cover.Family
	if s.read == 0 {
		s.rate = float64(target) / float64(s.size)
	} else if growth := float64(target) / float64(s.read); l.proven() {
		s.rate *= math.Exp2(math.Ceil(gridSteps*math.Log2(growth)) / gridSteps)
	} else {
		s.rate *= growth
	}
	if target >= s.stored {
		s.rate = 1
	}
	var rows int64
	for ; ; s.rate *= 2 {
		rows = 0
		for _, place := range s.places {
			h := l.cover.Strata[place]
			next.drawn[place] = min(family.Stored[h], max(2, l.drawn[place], int64(math.Ceil(min(s.rate, 1)*float64(family.Sizes[h])))))
			rows += next.drawn[place]
		}
		if rows > s.read || rows == s.stored {
			break
		}
	}
	if s.stored < s.size || len(l.design.Joined) > 0 || rows < s.size && float64(rows-s.read) < worthShare*float64(s.size) {
		next.rows += rows - s.read
		return
	}
	for _, place := range s.places {
		next.drawn[place] = l.drawn[place]
	}
	next.whole, next.rows = append(next.whole, int32(i)), next.rows+s.size
}

// nextStep asks the selector about each slice. A step without rows ends the loop.
func (l *Loop) nextStep(ctx context.Context) (next step, err error) {
	targets, wanted, read := make([]int64, len(l.slices)), int64(0), int64(0)
	ripple, rippleGrows := l.ripple(), false
	for i := range l.slices {
		s := &l.slices[i]
		read += s.read
		if s.state != sampling || s.gap.Met() && !l.endless() {
			continue
		}
		if targets[i] = l.target(s); targets[i] > 0 {
			wanted += targets[i] - s.read
		}
		if rippleGrows = rippleGrows || ripple != nil && ripple.Sample.Left() > 0 && !math.IsInf(s.gap.Least, 1); targets[i] == 0 && !rippleGrows {
			s.state = spent
		}
	}
	share := l.affordable(wanted)
	if share == 0 {
		return step{}, nil
	}
	next.drawn = slices.Clone(l.drawn)
	for i, target := range targets {
		if s := &l.slices[i]; target > 0 {
			l.aim(&next, i, s.read+int64(math.Ceil(share*float64(target-s.read))))
		}
	}
	if rippleGrows {
		growth := 2.0
		if next.rows > 0 {
			growth = float64(read+next.rows) / float64(read)
		}
		have := ripple.Sample.Rows()
		next.ripple = int64(growth*float64(have)) + 1
		next.rows += next.ripple - have
	}
	if worth, err := l.worthTaking(ctx, next); !worth {
		return step{}, err
	}
	return next, nil
}

// target returns the rows that a slice should have next, or 0 to give it up.
func (l *Loop) target(s *slice) int64 {
	hopeless := math.IsInf(s.gap.Least, 1)
	switch {
	case s.read >= s.stored:
		return 0
	case hopeless && s.stored == s.size && len(l.design.Joined) == 0:
		return s.size
	case hopeless && !l.Patient:
		return 0
	case l.endless() && l.Looked != nil:
		return 2 * s.read
	case l.endless():
		return 4 * s.read
	}
	// A ripple's matches grow with both samples, faster than the selector's law.
	rippling := l.ripple() != nil
	seen := l.observation(s)
	// Rows from small strata gain little once a large one has run out.
	stalled := s.worth > 0 && float64(seen.Read) < leastGain*float64(s.worth)
	if s.worth = seen.Read; stalled && !l.Patient && s.stored < s.size {
		return 0
	}
	action, wanted := selector.Next(seen, l.Patient || rippling)
	target := int64(float64(s.read)*float64(wanted)/float64(seen.Read)) + 1
	if action != selector.ReadOn && seen.Read < seen.Stored {
		return 0
	} else if wanted >= seen.Stored || stalled {
		target = s.stored
	}
	if rippling || l.Looked != nil {
		return min(target, 2*s.read)
	}
	if l.contested {
		return min(target, contestedGrowth*s.read)
	}
	return target
}

// worth returns the size of a simple random sample that is as good as so many rows
// of each stratum. A large stratum that has run out holds it down.
func worth(c *cover.Cover, places []int32, rows func(place int32) int64) int64 {
	var size, variance float64
	for _, place := range places {
		stratum := float64(c.Family.Sizes[c.Strata[place]])
		size, variance = size+stratum, variance+stratum*stratum/float64(rows(place))
	}
	return max(int64(size*size/variance+0.5), 1)
}

func (l *Loop) observation(s *slice) selector.Observation {
	if s.storedWorth == 0 {
		s.storedWorth = worth(l.cover, s.places, l.cover.Stored)
	}
	return selector.Observation{
		Gap: s.gap, Size: s.size,
		Read:   worth(l.cover, s.places, func(place int32) int64 { return l.drawn[place] }),
		Stored: s.storedWorth,
	}
}

// affordable returns the share of the wanted rows that fits before the deadline.
func (l *Loop) affordable(wanted int64) float64 {
	if l.Deadline.IsZero() {
		return 1
	}
	// The profile is the last look's: reading by the row, and estimating by all rows so far.
	spent := l.RowTime()*float64(l.rowsRead) + l.timing.judging.Seconds()
	growth := selector.Affordable(spent, (time.Until(l.Deadline) - l.timing.reserve(1)).Seconds())
	if growth == 0 {
		return 0
	}
	return min(1, (growth-1)*float64(l.rowsRead)/float64(max(wanted, 1)))
}

// worthTaking compares a step with the exact scan, and gives up where that is the better buy.
func (l *Loop) worthTaking(ctx context.Context, next step) (_ bool, err error) {
	const cheapRows = 4096
	if l.Patient || next.rows < cheapRows {
		return true, nil
	}
	if l.exactRows == 0 {
		if l.exactRows, err = l.plan.Driver.RowsWithin(ctx, l.plan.Bounds()); err != nil {
			return false, err
		}
	}
	exact, after := float64(l.exactRows), float64(l.rowsRead+next.rows)
	switch {
	case l.Spent() && after > max(asideRows, asideShare*exact), l.endless() && after > previewShare*exact:
	case float64(next.rows) > worthShare*exact && len(l.design.Joined) == 0:
		l.reason = "the exact scan of " + humanize.Comma(l.exactRows) + " rows costs less than reading on"
	default:
		return true, nil
	}
	for i := range l.slices {
		if s := &l.slices[i]; s.state == sampling && (!s.gap.Met() || l.endless()) {
			s.state = spent
		}
	}
	return false, nil
}

// Spent reports whether some group has no bucket left that could serve it.
func (l *Loop) Spent() bool {
	return slices.ContainsFunc(l.slices, func(s slice) bool { return s.state == spent && (!s.gap.Met() || l.endless()) })
}

// Missed reports whether the samples ran out before a group met its bound.
func (l *Loop) Missed() bool {
	return slices.ContainsFunc(l.slices, func(s slice) bool { return s.state == spent && !s.gap.Met() })
}
