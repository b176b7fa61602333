package parquetfile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/glimpse/glimpse/blobs/column"
)

// maxDepth keeps a level within a byte.
const maxDepth = 255

// node is an element of the schema's tree.
type node struct {
	*format.SchemaElement
	children []*node
	// definition and repetition are the levels of a value that is present here.
	definition, repetition uint8
	// The leaves below are those from firstLeaf up to endLeaf.
	firstLeaf, endLeaf int
	stored             storage // of a leaf
	physical           parquet.Type
	unsupported        string // what it is, if a leaf below cannot be read
}

func (n *node) isLeaf() bool     { return len(n.children) == 0 && n.Type.Valid }
func (n *node) isRepeated() bool { return n.RepetitionType.V == format.Repeated }

// isList holds too for a map of keys alone.
func (n *node) isList() bool {
	_, logical := n.LogicalType.Value.(*format.ListType)
	return n.wrapsRepeated() && (logical || n.isConverted(deprecated.List)) || n.isMapOf(1)
}

func (n *node) isMap() bool { return n.isMapOf(2) }

func (n *node) isMapOf(fields int) bool {
	_, logical := n.LogicalType.Value.(*format.MapType)
	return n.wrapsRepeated() && len(n.children[0].children) == fields && (logical || n.isConverted(deprecated.Map) || n.isConverted(deprecated.MapKeyValue))
}

func (n *node) isConverted(t deprecated.ConvertedType) bool {
	return n.ConvertedType.Valid && n.ConvertedType.V == t
}

func (n *node) wrapsRepeated() bool { return len(n.children) == 1 && n.children[0].isRepeated() }

// grow reads the children of a node from elements in depth-first order, and returns the rest.
func (f *File) grow(n *node, elements []format.SchemaElement, depth int) (_ []format.SchemaElement, err error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("the Parquet schema is nested deeper than the limit of %d", maxDepth)
	}
	n.firstLeaf = len(f.leaves)
	for range n.NumChildren.V {
		if len(elements) == 0 {
			return nil, errors.New("the Parquet file is corrupt: its schema is cut short")
		}
		child := &node{SchemaElement: &elements[0], definition: n.definition, repetition: n.repetition}
		if child.RepetitionType.V != format.Required {
			child.definition++
		}
		if child.isRepeated() {
			child.repetition++
		}
		if elements, err = f.grow(child, elements[1:], depth+1); err != nil {
			return nil, err
		}
		n.children, n.unsupported = append(n.children, child), cmp.Or(n.unsupported, child.unsupported)
	}
	switch {
	case n.isVariant():
		n.unsupported = "variant"
	case n.isLeaf() && depth > 0:
		n.stored, n.unsupported = storageOf(n.SchemaElement)
		n.physical, f.leaves = physicalType(n), append(f.leaves, n)
	case len(n.children) == 0:
		n.unsupported = "no fields"
	}
	n.endLeaf = len(f.leaves)
	return elements, nil
}

func physicalType(leaf *node) parquet.Type {
	if leaf.Type.V == format.FixedLenByteArray {
		return parquet.FixedLenByteArrayType(leaf.stored.length)
	}
	return [...]parquet.Type{
		format.Boolean: parquet.BooleanType, format.Int32: parquet.Int32Type, format.Int64: parquet.Int64Type, format.Int96: parquet.Int96Type,
		format.Float: parquet.FloatType, format.Double: parquet.DoubleType, format.ByteArray: parquet.ByteArrayType,
	}[leaf.Type.V]
}

func (n *node) isVariant() bool {
	_, is := n.LogicalType.Value.(*format.VariantType)
	return is
}

// describe makes a column of each field of a struct, named by its dotted path.
func (f *File) describe(parent *node, top, prefix string) {
	for _, n := range parent.children {
		c := Column{Name: prefix + n.Name, Top: cmp.Or(top, n.Name), Type: column.String, node: n}
		isCollection := n.isRepeated() || n.isList() || n.isMap()
		switch {
		case f.FlatOnly && (isCollection || !n.isLeaf()):
			f.LeftOut = append(f.LeftOut, fmt.Sprintf("%q (nested)", c.Name))
		case len(n.children) > 0 && !isCollection && !n.isVariant():
			f.describe(n, c.Top, c.Name+".")
		case n.unsupported != "":
			f.LeftOut = append(f.LeftOut, fmt.Sprintf("%q (%s)", c.Name, n.unsupported))
		case isCollection:
			f.Columns = append(f.Columns, c)
		default:
			c.Type, c.Wide = n.stored.result(), n.stored.wide()
			f.Columns = append(f.Columns, c)
		}
	}
}
