package sql

// FrameUnit is what the edges of a window's frame count.
type FrameUnit uint8

const (
	Range FrameUnit = iota
	Rows
	Groups
)

// EdgeKind is where one end of a frame lies.
type EdgeKind uint8

const (
	UnboundedPreceding EdgeKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameExclusion names rows that a frame leaves out.
type FrameExclusion uint8

const (
	ExcludeNone FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)
