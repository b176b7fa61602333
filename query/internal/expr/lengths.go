package expr

import (
	"math"
	"unicode/utf8"

	"github.com/glimpse/glimpse/blobs/column"
)

// lengthBounds bounds a function that measures its first argument, a text, or a place within it.
func (c *scope) lengthBounds(n *Node) Range {
	text := n.Args[0]
	most := c.mostCharacters(text)
	if n.Op == "strlen" && text.Op != Slot {
		most *= utf8.UTFMax
	}
	return Range{0, most + float64(bit(n.Op == "strpos"))}
}

// mostCharacters bounds the length of a text by the bytes of the slots that it is made from.
func (c *scope) mostCharacters(n *Node) (most float64) {
	if n.Type != column.String {
		return math.Inf(1)
	}
	switch n.Op {
	case Slot:
		return max(c.slot(n.Slot).High, 0)
	case Constant:
		return float64(len(n.Value.Text))
	case "lower", "upper", "initcap", "reverse", "trim", "ltrim", "rtrim", "substring", "left", "right", "split_part", "regexp_extract", firstGroup, NullIf:
		return c.mostCharacters(n.Args[0])
	case Concatenate, "concat":
		for _, arg := range n.Args {
			most += c.mostCharacters(arg)
		}
	case Case, Coalesce, Least, Greatest:
		for _, arg := range n.Args {
			if arg.Type == column.String {
				most = max(most, c.mostCharacters(arg))
			}
		}
	default:
		return math.Inf(1)
	}
	return most
}
