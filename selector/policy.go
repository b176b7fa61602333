package selector

import "math"

const (
	// Past this share of the exact scan's rows, a step is not worth taking.
	worthShare = 0.6
	// A step of fewer rows is taken without asking what the scan would read.
	cheapRows = 4096
	// Estimates on the way to an exact answer take at most this share of its rows.
	previewShare = 0.125
	// Whole blocks cost much less by the row than a look's short runs.
	bulkShare = 0.25
	// While a condition or a limit may yet drop groups, short steps let it do so before they cost much.
	contestedGrowth = 3
	// A step that adds less than this to a slice's effective size is its last.
	leastGain = 1.03
)

// Policy is the one cost model that weighs reading on against the exact scan.
type Policy struct {
	// NoFallback says that there is no exact answer to turn to, so samples are read to their end.
	NoFallback bool
	// Endless says that there is no bound to stop at.
	Endless bool
	// Watched says that every look is shown, so that they should come often.
	Watched bool
	// Contested says that some groups may yet be dropped.
	Contested bool
	// Matching estimates the rows that pass the filter, all of which an exact scan would read. It may be 0.
	Matching float64
}

// Reading is a slice after a look. Its Observation counts effective rows: those of an equally good simple random sample.
type Reading struct {
	Observation
	// Before is the effective size at the last decision, or 0.
	Before int64
	// Rows have been read, of StoredRows.
	Rows, StoredRows int64
	// Whole says that reading all stored rows gives the exact answer.
	Whole bool
	// Rippling says that a joined sample grows too, so that matches come faster than rows.
	Rippling bool
}

// Target returns the rows that a slice should have next, or 0 to give it up.
func (p Policy) Target(r Reading) int64 {
	unbounded := math.IsInf(r.Gap.Least, 1)
	// Rows from small strata gain little once a large one has run out.
	stalled := r.Before > 0 && float64(r.Read) < leastGain*float64(r.Before)
	switch {
	case r.Rows >= r.StoredRows:
		return 0
	case unbounded && r.Whole:
		return r.StoredRows
	case unbounded && !p.NoFallback:
		return 0
	case p.Endless && p.Watched:
		return 2 * r.Rows
	case p.Endless:
		return 4 * r.Rows
	case stalled && !p.NoFallback && r.StoredRows < r.Size:
		return 0
	}
	action, wanted := Next(r.Observation, p.NoFallback || r.Rippling)
	target := int64(float64(r.Rows)*float64(wanted)/float64(r.Read)) + 1
	if action != ReadOn && r.Read < r.Stored {
		return 0
	} else if wanted >= r.Stored || stalled {
		target = r.StoredRows
	}
	switch {
	case r.Rippling || p.Watched:
		return min(target, 2*r.Rows)
	case p.Contested:
		return min(target, contestedGrowth*r.Rows)
	}
	return target
}

// PrefersScan reports whether the exact answer is a better buy than a step of so
// many rows after those read. scan gives its rows, and is called only where they matter.
func (p Policy) PrefersScan(read, step int64, scan func() (int64, error)) (bool, error) {
	if p.NoFallback || step < cheapRows || float64(read+step) < previewShare*p.Matching {
		return false, nil
	}
	rows, err := scan()
	if p.Endless {
		return float64(read+step) > previewShare*float64(rows), err
	}
	return float64(step) > worthShare*float64(rows), err
}

// ScanFits predicts whether an exact scan would end in the time left, from what a sampled row has cost.
func ScanFits(rows int64, rowTime, left float64) bool { return bulkShare*rowTime*float64(rows) < left }
