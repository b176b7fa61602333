package parquetfile

import (
	"errors"
	"fmt"
	"math"

	"github.com/go-faster/jx"

	"github.com/glimpse/glimpse/blobs/column"
)

// maxJSONBytes stops a list that a small dictionary would make vast.
const maxJSONBytes = 16 << 20

// jsonWriter puts a list or a map together from the levels of its leaves, as JSON text.
type jsonWriter struct {
	top    *node
	leaves []leafReader
	left   []int64 // values that each leaf has yet to give
	out    jx.Writer
	err    error
}

func newJSONWriter(g *Group, top *node) *jsonWriter {
	w := &jsonWriter{top: top, leaves: make([]leafReader, top.endLeaf-top.firstLeaf)}
	for i := range w.leaves {
		w.leaves[i].open(g, g.file.leaves[top.firstLeaf+i], true)
		w.left = append(w.left, g.chunk(top.firstLeaf+i).Values)
	}
	return w
}

// read makes into the next rows, or fewer where they pass textBytes.
func (w *jsonWriter) read(rows, textBytes int, into *column.Vector) error {
	into.Reset(column.String, 0)
	present := w.top.definition
	if w.top.isRepeated() {
		present--
	}
	for into.Len() < rows && textBytes > 0 && w.err == nil {
		if r := w.at(w.top.firstLeaf); r != nil && r.repetitions[0] != 0 {
			return errors.New("the Parquet file is corrupt: a row starts inside a list")
		}
		w.out.Reset()
		isNull := w.isAbsent(w.top, present)
		if !isNull {
			w.field(w.top)
		}
		into.Append(column.Value{Type: column.String, Null: isNull, Text: string(w.out.Buf)})
		textBytes -= len(w.out.Buf)
	}
	return w.err
}

// at returns a leaf's reader at its next value, or nil after an error.
func (w *jsonWriter) at(leaf int) *leafReader {
	r := &w.leaves[leaf-w.top.firstLeaf]
	if w.err == nil && len(w.out.Buf) > maxJSONBytes {
		w.err = fmt.Errorf("a list or map is longer as JSON than the limit of %d MiB", maxJSONBytes>>20)
	}
	if w.err == nil {
		w.err = r.load()
	}
	if w.err != nil {
		return nil
	}
	return r
}

// advance passes the one entry that each leaf below a node has for it.
func (w *jsonWriter) advance(n *node) {
	for leaf := n.firstLeaf; leaf < n.endLeaf; leaf++ {
		if r := w.at(leaf); r != nil {
			r.skip(1)
			w.left[leaf-w.top.firstLeaf]--
		}
	}
}

// isAbsent reports whether a node's next value is below a definition level, and passes it if so.
func (w *jsonWriter) isAbsent(n *node, level uint8) bool {
	if r := w.at(n.firstLeaf); r != nil && (r.definitions == nil || r.definitions[0] >= level) {
		return false
	}
	w.advance(n)
	return true
}

// each calls write for every value of a repeated node, with commas between.
func (w *jsonWriter) each(n *node, brackets string, write func()) {
	w.out.RawStr(brackets[:1])
	for more := !w.isAbsent(n, n.definition); more; {
		write()
		if w.left[n.firstLeaf-w.top.firstLeaf] == 0 {
			break
		}
		r := w.at(n.firstLeaf)
		more = r != nil && r.repetitions[0] == n.repetition
		if more {
			w.out.Comma()
		}
	}
	w.out.RawStr(brackets[1:])
}

// field writes a node with its own repetition or NULL.
func (w *jsonWriter) field(n *node) {
	switch {
	case n.isRepeated():
		w.each(n, "[]", func() { w.value(n) })
	case w.isAbsent(n, n.definition):
		w.out.Null()
	default:
		w.value(n)
	}
}

// value writes one value that is present.
func (w *jsonWriter) value(n *node) {
	switch {
	case n.isLeaf():
		w.scalar(n)
	case n.isMap():
		entry := n.children[0]
		w.each(entry, "{}", func() {
			from := len(w.out.Buf)
			w.field(entry.children[0])
			if w.err == nil && w.out.Buf[from] != '"' {
				key := string(w.out.Buf[from:])
				w.out.Buf = w.out.Buf[:from]
				w.out.Str(key)
			}
			w.out.RawStr(":")
			w.field(entry.children[1])
		})
	case n.isList():
		// Older writers repeat the element itself, with no group around it.
		item := n.children[0]
		if len(item.children) != 1 || item.wrapsRepeated() || item.Name == "array" || item.Name == n.Name+"_tuple" {
			w.field(item)
		} else {
			w.each(item, "[]", func() { w.field(item.children[0]) })
		}
	default:
		w.out.ObjStart()
		for i, child := range n.children {
			if i > 0 {
				w.out.Comma()
			}
			w.out.FieldStart(child.Name)
			w.field(child)
		}
		w.out.ObjEnd()
	}
}

func (w *jsonWriter) scalar(n *node) {
	r := w.at(n.firstLeaf)
	if r == nil {
		return
	}
	row := r.next
	if r.indexed {
		row = int(r.indexes[row])
	}
	switch v := r.source().Value(row); {
	case (v.Type == column.Date || v.Type == column.Timestamp) && isInfinite(v.Type, v.Int):
		w.out.Null()
	case v.Type == column.Bool || n.stored.wide() || v.Type.Numeric() && !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0):
		w.out.RawStr(v.String())
	default:
		w.out.Str(v.String())
	}
	r.next++
	w.advance(n)
}
