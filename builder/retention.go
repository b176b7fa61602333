package builder

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/glimpse/glimpse/catalog"
)

// A merged segment expires with its newest rows. Merging only within such a part
// of the retention bounds how long the oldest ones outstay it.
const retentionWindows = 8

// expiryWindow is the same for the drafts that may expire together.
func expiryWindow(table *catalog.Table, d draft) time.Time {
	last, window := d.rows().Last, table.Retention/retentionWindows
	switch {
	case table.Retention == 0:
	case last == undated:
		return d.created().Truncate(window)
	case table.SamplesOnly:
		return startOf(last).Truncate(window)
	}
	return time.Time{} // base rows expire day by day
}

// expire drops the segments without times that have outlived the table's retention.
func (j *job) expire(table *catalog.Table) {
	var segments int
	var rows int64
	table.Segments = slices.DeleteFunc(table.Segments, func(segment *catalog.Segment) bool {
		// A segment made before the table had its time column has times, but no Span yet.
		dated := segment.Span != nil || j.retimed
		if table.Retention == 0 || dated || j.started.Sub(segment.Created) <= table.Retention {
			return false
		}
		segments, rows = segments+1, rows+segment.Rows
		return true
	})
	if segments > 0 {
		j.note(fmt.Sprintf("dropped %s in %s past the retention", rowCount(rows), english.Plural(segments, "segment", "")))
	}
}

// firstDay returns the oldest day that a table keeps: the one in which its retention ends.
func (j *job) firstDay(table *catalog.Table) int64 {
	if table.Retention == 0 || table.Retention == math.MaxInt64 || table.Time == "" { // the longest stands for ever
		return math.MinInt64
	}
	return dayAt(j.started.Add(-table.Retention))
}

func (j *job) expired(table *catalog.Table, day int64) bool {
	return day != undated && day < j.firstDay(table)
}

func rowCount(rows int64) string {
	return humanize.Comma(rows) + " " + english.PluralWord(int(min(rows, 2)), "row", "")
}
