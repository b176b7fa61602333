package plan

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Node is one operator: a pointer to one of the structs of this file, or to a Window.
type Node interface {
	mapped(Mapper) Node
}

// Scan is a stored table. Its columns have the slots from Offset on.
type Scan struct {
	Table  *catalog.Table
	Alias  string
	Offset int
	Sample *sql.TableSample
}

// Values is rows that are already in memory. Without slots and with one row, it stands for no FROM.
type Values struct {
	Slots   []int
	Vectors []*column.Vector
	Rows    int
}

// Series repeats each row of its input once for every step from Start to Stop.
type Series struct {
	Input Node
	Slot  int
	// Step counts units of Start's type: ones or microseconds. Months, for timestamps, is added with it.
	Start, Stop, Step, Months *expr.Node
	// Open leaves Stop itself out.
	Open bool
}

// Filter keeps the rows for which all conditions are true.
type Filter struct {
	Input      Node
	Conditions []*expr.Node
}

// Project adds columns, each computed from the input's. The input's stay readable.
type Project struct {
	Input    Node
	Computed []Assignment
}

// Join pairs the rows of two inputs for which all of On are true.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	On          []*expr.Node
	// Found is the slot that a Mark join fills.
	Found int
}

// JoinKind says what becomes of a left row and its partners.
type JoinKind string

const (
	Inner  JoinKind = "inner"
	Left   JoinKind = "left"   // a row without a partner stays, with NULLs
	Full   JoinKind = "full"   // and so does a right row
	Single JoinKind = "single" // as Left, but a second partner is an error
	Semi   JoinKind = "semi"   // a row stays, once, if it has a partner
	Anti   JoinKind = "anti"   // a row stays if it has none
	Mark   JoinKind = "mark"   // every row stays, with a flag that says whether it has one
)

// Pairs reports whether the right input's columns come out of the join.
func (k JoinKind) Pairs() bool { return k != Semi && k != Anti && k != Mark }

// Aggregate has a row for each group of its input. Without keys it has exactly one.
// Only its own slots come out.
type Aggregate struct {
	Input Node
	Keys  []Assignment
	Calls []Call
	// Sets, where not nil, lists several groupings by their places in Keys. A key
	// outside a row's set is NULL, and the slot Set has the set's place in Sets.
	Sets [][]int
	Set  int
}

// Call is an aggregate and the slot of its result.
type Call struct {
	Slot int
	aggregate.Call
}

// Sort orders its input. Rows that tie keep their order.
type Sort struct {
	Input Node
	Keys  []SortKey
}

// Limit passes over Offset rows, and keeps the next Count, or all where that is -1.
type Limit struct {
	Input         Node
	Count, Offset int64
}

// Union has the rows of each branch in turn. Only its own slots come out.
type Union struct {
	Branches []Branch
	Slots    []int
}

// Branch is one input of a Union, with a value for each of the union's slots.
type Branch struct {
	Input  Node
	Values []*expr.Node
}

// OneRow returns the input of a SELECT without FROM.
func OneRow() Node { return &Values{Rows: 1} }

// Filtered returns input under some conditions, or itself for none.
func Filtered(input Node, conditions ...*expr.Node) Node {
	if len(conditions) == 0 {
		return input
	}
	return &Filter{input, conditions}
}

// Projected returns input with more columns, or itself for none.
func Projected(input Node, computed ...Assignment) Node {
	if len(computed) == 0 {
		return input
	}
	return &Project{input, computed}
}
