package builder

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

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

// of returns one segment's part of the budget of a table with so many rows.
func (b budget) of(table *catalog.Table, segment *catalog.Segment, tableRows int64) int64 {
	if b.bytes > 0 {
		return int64(float64(b.bytes) * (float64(segment.Rows) / float64(tableRows)))
	}
	if b.auto {
		tableBytes := float64(segment.NominalBytes) * (float64(tableRows) / float64(segment.Rows))
		b.share = min(1, max(b.share, autoBytes/tableBytes))
	}
	return max(int64(b.share*float64(segment.NominalBytes)), leastShare, leastSharePerColumn*int64(len(table.Columns)*len(table.ColumnSets)))
}

// BudgetBytes returns the size that a budget, or for "" the table's own, allows its samples.
func BudgetBytes(table *catalog.Table, text string) (bytes int64, _ error) {
	limit, err := parseBudget(cmp.Or(text, table.Budget))
	for _, segment := range table.Segments {
		bytes += limit.of(table, segment, table.Rows())
	}
	return bytes, err
}

// sampleBytes returns the size of everything that a table's budget covers.
func sampleBytes(table *catalog.Table) (bytes int64) {
	for _, segment := range table.Segments {
		for _, file := range segment.Files() {
			bytes += file.Bytes
		}
		if segment.Base != nil {
			bytes -= segment.Base.Bytes
		}
	}
	return bytes
}
