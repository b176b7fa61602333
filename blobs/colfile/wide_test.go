package colfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/glimpse/glimpse/blobs/column"
)

// longText has narrow rows, then 10 MB in wide ones, then narrow rows again.
func longText() *table {
	return new(table).add(column.String, 700, func(row int) column.Value {
		if row < 300 || row >= 400 {
			return column.Value{Text: fmt.Sprint(row), Null: row%7 == 0}
		}
		return column.Value{Text: strings.Repeat(fmt.Sprint(row, " "), 25_000)}
	}).add(column.Int, 700, func(row int) column.Value { return column.Value{Int: int64(row)} })
}

func TestLongTextEndsBlocksEarly(t *testing.T) {
	tb := longText()
	data := tb.write(t, Options{BlockRows: 256}, 700)
	if !bytes.Equal(data, tb.write(t, Options{BlockRows: 256, Workers: 3}, 13)) {
		t.Error("the batches change the bytes")
	}
	r := open(t, data)
	must(t, tb.compare(t, r))
	must(t, r.Verify(t.Context()))
	var ends []int64
	for block := range r.Blocks() {
		start, rows := r.BlockSpan(block)
		ends = append(ends, start+int64(rows))
		if first := readBlock(t, r, block, 1).Ints[0]; first != start || r.BlockOf(start) != block || r.BlockOf(ends[block]-1) != block {
			t.Errorf("block %d starts with row %d, and says %d", block, first, start)
		}
	}
	// 42 cells of 100 kB pass 4 MiB.
	if want := []int64{256, 342, 384, 640, 700}; !slices.Equal(ends, want) || r.BlockBytes() < 4.2e6 || r.BlockBytes() > 4.3e6 {
		t.Errorf("blocks of up to %d bytes end at %v, want %v", r.BlockBytes(), ends, want)
	}
}

func TestOnlyLongTextNeedsFormat2(t *testing.T) {
	for want, tb := range map[uint32]*table{1: mixed(9), 2: longText()} {
		data := tb.write(t, Options{}, 700)
		if got := binary.LittleEndian.Uint32(data[len(data)-tailBytes:]); got != want {
			t.Errorf("format %d, want %d", got, want)
		}
	}
}

func TestNonsenseAboutBlockEndsIsCorrupt(t *testing.T) {
	sound := new(table).add(column.String, 5, func(int) column.Value {
		return column.Value{Text: strings.Repeat("x", longTextBytes)}
	}).write(t, Options{BlockRows: 2}, 5)
	footer := extent{offset: open(t, sound).footer.indexes[0].end()}
	footer.length = int64(len(sound)-tailBytes) - footer.offset
	// The footer ends with the number of blocks and the rows of each.
	for _, ends := range [][]byte{{3, 2, 1, 2}, {3, 2, 2, 2}, {3, 2, 3, 0}, {0, 2, 2, 1}, {9, 2, 2, 1}} {
		data := slices.Clone(sound)
		copy(data[footer.end()-checksumBytes-4:], ends)
		seal(data[footer.offset:footer.end()], footer.offset)
		r, err := Open(t.Context(), &memory{data: data}, fileName)
		if err == nil {
			err = r.Verify(t.Context())
		}
		// Constant blocks decode to any length, so only the sums can be found wrong.
		if sums := ends[0] == 3 && ends[1]+ends[2]+ends[3] == 5 && ends[3] > 0; errors.Is(err, ErrCorrupt) == sums {
			t.Errorf("%v gave %v", ends, err)
		}
	}
}

func TestManyColumnsShortenBlocks(t *testing.T) {
	for columns, want := range map[int]int{1: 8192, 256: 8192, 257: 4096, 4000: 512, 100_000: 64} {
		if got := BlockRowsFor(columns, 0); got != want {
			t.Errorf("%d columns have blocks of %d rows, want %d", columns, got, want)
		}
	}
	tb := new(table)
	for range 4000 {
		tb.add(column.Bool, 513, func(int) column.Value { return column.Value{} })
	}
	if r := open(t, tb.write(t, Options{}, 513)); r.Blocks() != 2 {
		t.Errorf("%d blocks", r.Blocks())
	}
}

func TestDictionariesShareOneLimit(t *testing.T) {
	const rows = 3000
	tb := new(table).add(column.String, rows, func(row int) column.Value { return column.Value{Text: fmt.Sprint(row / 10)} })
	for range 8 {
		tb.add(column.String, rows, func(row int) column.Value { return column.Value{Text: fmt.Sprintf("%1000d", row)} })
	}
	r := open(t, tb.write(t, Options{}, rows))
	var all int64
	for col := range tb.columns {
		all += readBlock(t, r, 0, col).Dict.Bytes()
	}
	if slow := readBlock(t, r, r.Blocks()-1, 0).Dict; all > allDictsBytes || slow.Len() != rows/10 {
		t.Errorf("the dictionaries take %d bytes, and the one that grows slowly has %d entries", all, slow.Len())
	}
}

func TestReaderHoldsNoDictionary(t *testing.T) {
	tb := mixed(5)
	r := open(t, tb.write(t, Options{}, 5))
	dict := weak.Make(readBlock(t, r, 0, 9).Dict)
	if runtime.GC(); dict.Value() != nil {
		t.Error("a dictionary outlives its vectors")
	}
	must(t, tb.compare(t, r))
}
