package plan

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Window adds a column for each call, computed over the row's partition in some
// order. Rows that tie keep their order there, and all rows come out as they came in.
type Window struct {
	Input     Node
	Partition []*expr.Node
	Order     []SortKey
	Calls     []WindowCall
}

// WindowCall is a window function, or an aggregate over a frame, and the slot of its result.
type WindowCall struct {
	Slot int
	Type column.Type
	// Func is empty where Aggregate is set.
	Func        WindowFunc
	Args        []*expr.Node
	IgnoreNulls bool
	Aggregate   *aggregate.Call
	Frame       Frame
}

// WindowFunc is a function that exists only over a window.
type WindowFunc string

const (
	RowNumber   WindowFunc = "row_number"
	Rank        WindowFunc = "rank"
	DenseRank   WindowFunc = "dense_rank"
	PercentRank WindowFunc = "percent_rank"
	CumeDist    WindowFunc = "cume_dist"
	Ntile       WindowFunc = "ntile"       // number of buckets
	Lag         WindowFunc = "lag"         // value, offset, default: always all three
	Lead        WindowFunc = "lead"        // likewise
	FirstValue  WindowFunc = "first_value" // value
	LastValue   WindowFunc = "last_value"  // value
	NthValue    WindowFunc = "nth_value"   // value, place from 1
)

// Frame is the rows of a partition that a call sees from one row.
type Frame struct {
	Unit       sql.FrameUnit
	Start, End Edge
	Exclude    sql.FrameExclusion
}

// Edge is one end of a frame.
type Edge struct {
	Kind sql.EdgeKind
	// Value is set for Preceding and Following. In ROWS and GROUPS it is an integer
	// distance. In RANGE it is the sort key's value at the edge, in the key's type.
	Value *expr.Node
}

// WholePartition is the frame of every row.
var WholePartition = Frame{Unit: sql.Rows, Start: Edge{Kind: sql.UnboundedPreceding}, End: Edge{Kind: sql.UnboundedFollowing}}

// Numbered returns a node that fills a slot with each row's number in its partition.
func Numbered(input Node, partition []*expr.Node, order []SortKey, slot int) *Window {
	return &Window{input, partition, order, []WindowCall{{Slot: slot, Type: column.Int, Func: RowNumber, Frame: WholePartition}}}
}
