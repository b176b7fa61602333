package builder

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/builder/internal/tier"
	"github.com/glimpse/glimpse/catalog"
)

const (
	// The default is autoShare of a large table. So little of a small one would meet
	// few bounds, so that gets autoBytes, or its own size if that is less.
	defaultBudget = "auto"
	autoShare     = 0.25
	autoBytes     = 16e6
	// A share is never less than this, so that small tables just work.
	leastShare = 256 << 10
	// Nor is it less than the footers and statistics of a wide table need.
	leastSharePerColumn = 1 << 10

	// The older rows give up to this share of their part to the recent ones, which
	// are then sampled at most mostDensity times as densely as the table.
	recentShare = 0.125
	mostDensity = 3
)

// budget is either a share of the base rows' size or a number of bytes.
type budget struct {
	share float64
	bytes int64
	auto  bool
}

func parseBudget(text string) (budget, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, defaultBudget) {
		return budget{share: autoShare, auto: true}, nil
	}
	if number, ok := strings.CutSuffix(text, "%"); ok {
		percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || !(percent > 0 && percent <= 100) {
			return budget{}, wrongOption("budget %q: a share must be above 0%% and at most 100%%", text)
		}
		return budget{share: percent / 100}, nil
	}
	// A bare 25 or 0.25 is likelier a share than a size.
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes <= 100 || bytes > math.MaxInt64/2 {
		return budget{}, wrongOption("budget %q: give a share such as 25%% or a size such as 2GB", text)
	}
	return budget{bytes: int64(bytes)}, nil
}

// of returns the size that the budget allows a table whose base rows take so many bytes.
func (b budget) of(table *catalog.Table, baseBytes int64) int64 {
	if b.bytes > 0 {
		return b.bytes
	}
	if b.auto {
		b.share = min(1, max(b.share, autoBytes/float64(baseBytes)))
	}
	return max(int64(b.share*float64(baseBytes)), leastShare, leastSharePerColumn*int64(len(table.SampledColumns())*len(table.ColumnSets)))
}

// BudgetBytes returns the size that a budget, or for "" the table's own, allows its samples.
func BudgetBytes(table *catalog.Table, text string) (bytes int64, _ error) {
	limit, err := parseBudget(cmp.Or(text, table.Budget))
	if len(table.Segments) == 0 {
		return 0, err
	}
	for _, segment := range table.Segments {
		bytes += segment.NominalBytes
	}
	return limit.of(table, bytes), err
}

// allotment is a table's budget in bytes, and each segment's part of it.
type allotment struct {
	all   int64
	parts []int64
}

// allot shares a table's budget among its segments, given the draft of each. Parts
// follow the rows, but for the recent days of a table with a time column, which most
// queries ask about.
func (j *job) allot(table *catalog.Table, drafts []draft) (a allotment, err error) {
	if a.all, err = BudgetBytes(table, ""); err != nil {
		return a, err
	}
	var dated []tier.Rows
	for _, d := range drafts {
		if rows := d.rows(); rows.Last != undated {
			dated = append(dated, rows)
		}
	}
	// Without base rows a merge keeps only the thinnest rate, so a denser one would be wasted.
	isRecent := func(draft) bool { return false }
	if len(dated) > 0 && !table.SamplesOnly {
		week := tier.Recent(dated, dayAt(j.started))
		isRecent = func(d draft) bool { return !d.late && d.rows().Overlaps(week) }
	}
	var recent, older float64
	for _, d := range drafts {
		if isRecent(d) {
			recent += float64(d.rows().Count)
		} else {
			older += float64(d.rows().Count)
		}
	}
	moved := min(recentShare*older, (mostDensity-1)*recent)
	for _, d := range drafts {
		density := 1 - moved/older
		if isRecent(d) {
			density = 1 + moved/recent
		}
		a.parts = append(a.parts, int64(float64(a.all)*(density*float64(d.rows().Count)/(recent+older))))
	}
	return a, nil
}

// sampleBytes returns the size of everything that a table's budget covers.
func sampleBytes(table *catalog.Table) (bytes int64) {
	for _, segment := range table.Segments {
		bytes += sampleBytesOf(segment)
	}
	return bytes
}

func sampleBytesOf(segment *catalog.Segment) (bytes int64) {
	for _, file := range segment.Files() {
		bytes += file.Bytes
	}
	if segment.Base != nil {
		bytes -= segment.Base.Bytes
	}
	return bytes
}
