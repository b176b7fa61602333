package builder

import (
	"context"

	"github.com/glimpse/glimpse/blobs"
)

// Compact merges a table's segments into one, into a few where the table has a
// retention, or into one for each period where it has a time column. Segments
// appended while it runs are kept as they are.
func Compact(ctx context.Context, store blobs.Store, o Options) (*Summary, error) {
	if len(o.Sources) > 0 {
		return nil, wrongOption("a compaction takes no sources")
	}
	j, err := newJob(store, o)
	if err != nil {
		return nil, err
	}
	j.compacting = true
	return j.run(ctx, j.redraw)
}
