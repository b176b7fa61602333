package codec

// Decoder holds memory for reuse.
type Decoder struct {
	depths [maxDepth]workspace
	plain  []byte
	// Pick has the codes of its rows in one, and a block that it must decode whole in the other.
	picked, unpicked []int64
}

// readWords fills to, or fails the cursor.
func readWords[T word](d *Decoder, c *Cursor, to []T, depth int) {
	if len(to) == 0 {
		return
	}
	switch form := c.Byte(); {
	case form == formPacked:
		readPacked(c, to)
	case depth == maxDepth:
		c.Fail()
	case form == formDelta:
		readDelta(d, c, to, depth)
	case form == formLookup:
		readLookup(d, c, to, depth)
	case form == formRuns:
		readRuns(d, c, to, depth)
	case form == formSparse:
		fill(to, T(c.signed()))
		readPatches(d, c, to, depth)
	case form == formDecimal:
		readDecimal(d, c, to, depth)
	case form == formCompressed:
		const fieldBytes = 32
		plain := NewCursor(readCompressed(c, &d.plain, 8*len(to)+fieldBytes))
		if readWords(d, &plain, to, maxDepth); plain.Finish() != nil {
			c.Fail()
		}
	default:
		c.Fail()
	}
}

// readAside decodes n words that a form needs besides its output.
func (d *Decoder) readAside(c *Cursor, buffer *[]int64, n, depth int) []int64 {
	words := sized(buffer, n)
	readWords(d, c, words, depth+1)
	return words
}

func readDelta[T word](d *Decoder, c *Cursor, to []T, depth int) {
	sum := T(c.signed())
	to[0], to = sum, to[1:]
	readWords(d, c, to, depth+1)
	for ; len(to) >= 4; to = to[4:] {
		first := to[0]
		second := first + to[1]
		third := second + to[2]
		fourth := third + to[3]
		to[0], to[1], to[2], to[3] = sum+first, sum+second, sum+third, sum+fourth
		sum += fourth
	}
	for i, gap := range to {
		sum += gap
		to[i] = sum
	}
}

func readLookup[T word](d *Decoder, c *Cursor, to []T, depth int) {
	var table [maxLookup]T // any byte is a place in it
	for i, w := range d.readAside(c, &d.depths[depth].values, c.Count(min(maxLookup, len(to))), depth) {
		table[i] = T(w)
	}
	readWords(d, c, to, depth+1)
	for ; len(to) >= 4; to = to[4:] {
		to[0], to[1] = table[uint8(to[0])], table[uint8(to[1])]
		to[2], to[3] = table[uint8(to[2])], table[uint8(to[3])]
	}
	for i, place := range to {
		to[i] = table[uint8(place)]
	}
}

func readRuns[T word](d *Decoder, c *Cursor, to []T, depth int) {
	n, space := c.Count(len(to)), &d.depths[depth]
	values := d.readAside(c, &space.values, n, depth)
	for i, length := range d.readAside(c, &space.rows, n, depth) {
		if uint64(length) > uint64(len(to)) {
			c.Fail()
			return
		}
		fill(to[:length], T(values[i]))
		to = to[length:]
	}
	if len(to) > 0 {
		c.Fail()
	}
}

func readPatches[T word](d *Decoder, c *Cursor, to []T, depth int) {
	n, space := c.Count(len(to)), &d.depths[depth]
	rows := d.readAside(c, &space.rows, n, depth)
	values := d.readAside(c, &space.values, n, depth)[:len(rows)]
	for i, row := range rows {
		if uint64(row) >= uint64(len(to)) {
			c.Fail()
			return
		}
		to[row] = T(values[i])
	}
}
