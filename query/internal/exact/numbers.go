package exact

import "github.com/glimpse/glimpse/query/internal/aggregate"

// ErrWideSum is aggregate.ErrWideSum.
var ErrWideSum = aggregate.ErrWideSum
