package colfile

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/internal/codec"
)

// columnWriter encodes the blocks of one column and holds them until they are written.
type columnWriter struct {
	waiting column.Vector // less than a block
	strings *stringCoder
	encoded []byte // chunks with room for their checksums
	lengths []int  // of those chunks
	index   index
}

// append takes rows of the open block, which may be its last.
func (c *columnWriter) append(e *codec.Encoder, part *column.Vector, last bool) error {
	if last && c.waiting.Len() == 0 && c.strings == nil {
		c.encode(e, part)
		return nil
	}
	err := c.hold(part)
	if last && err == nil {
		c.encodeWaiting(e)
	}
	return err
}

func (c *columnWriter) hold(part *column.Vector) (err error) {
	w := &c.waiting
	if len(part.Nulls) > 0 || len(w.Nulls) > 0 {
		w.Nulls = append(append(w.Nulls, make([]uint8, w.Len()-len(w.Nulls))...), part.Nulls...)
		w.Nulls = append(w.Nulls, make([]uint8, part.Len()-len(part.Nulls))...)
	}
	w.Bools, w.Ints, w.Floats = append(w.Bools, part.Bools...), append(w.Ints, part.Ints...), append(w.Floats, part.Floats...)
	if c.strings != nil {
		w.Codes, err = c.strings.appendCodes(w.Codes, part)
	}
	return err
}

func (c *columnWriter) encodeWaiting(e *codec.Encoder) {
	if c.strings != nil {
		c.strings.endBlock(e, &c.waiting)
	}
	c.encode(e, &c.waiting)
	c.waiting.Reset(c.waiting.Type, 0)
}

func (c *columnWriter) encode(e *codec.Encoder, block *column.Vector) {
	encoded, summary := e.AppendBlock(c.encoded, block)
	encoded = withChecksumRoom(encoded)
	c.encoded, c.lengths = encoded, append(c.lengths, len(encoded)-len(c.encoded))
	c.index.guideposts = append(c.index.guideposts, Guidepost(summary))
}

func (c *columnWriter) finish(e *codec.Encoder) {
	if c.waiting.Len() > 0 {
		c.encodeWaiting(e)
	}
	if c.strings != nil && c.strings.encodedDict == nil {
		c.strings.closeDict(e)
	}
}
