package colfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
)

const fileName = "data/t.col"

// memory is a store of one file, which counts the bytes read.
type memory struct {
	blobs.Store
	data []byte
	read atomic.Int64
}

func (m *memory) Open(context.Context, string) (blobs.Object, error) { return m, nil }
func (m *memory) String() string                                     { return "memory" }
func (m *memory) Size() int64                                        { return int64(len(m.data)) }
func (m *memory) Close() error                                       { return nil }

func (m *memory) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if m.read.Add(int64(len(p))); copy(p, m.data[offset:]) < len(p) {
		return io.ErrUnexpectedEOF
	}
	return ctx.Err()
}

type table struct {
	fields  []column.Field
	columns []*column.Vector
}

func (tb *table) add(t column.Type, rows int, value func(row int) column.Value) *table {
	v := &column.Vector{Type: t}
	for row := range rows {
		v.Append(value(row))
	}
	tb.fields = append(tb.fields, column.Field{Name: fmt.Sprint("c", len(tb.fields)), Type: t})
	tb.columns = append(tb.columns, v)
	return tb
}

// mixed has each type without NULLs, with some in late rows, and with only NULLs.
func mixed(rows int) *table {
	r, tb := rand.New(rand.NewPCG(1, 2)), new(table)
	for t := column.Bool; t <= column.Timestamp; t++ {
		for _, share := range []float64{0, 0.4, 9} {
			tb.add(t, rows, func(row int) column.Value {
				n := r.Int64N(1 << (1 + 6*(t-1)))
				null := share > 1 || row > rows/2 && r.Float64() < share
				return column.Value{Null: null, Int: n, Float: float64(n) / 10, Text: strings.Repeat("é\x00", int(n%5))}
			})
		}
	}
	return tb
}

func (tb *table) write(t testing.TB, o Options, batch int) []byte {
	t.Helper()
	var out bytes.Buffer
	w, rows := NewWriter(&out, tb.fields, o), tb.columns[0].Len()
	for from := 0; from < rows; from += batch {
		var parts []*column.Vector
		for _, v := range tb.columns {
			parts = append(parts, new(v.Slice(from, min(from+batch, rows))))
		}
		must(t, w.Append(parts))
	}
	must(t, w.Close())
	if w.Rows() != int64(rows) || w.Bytes() != int64(out.Len()) {
		t.Fatalf("the writer counts %d rows in %d bytes, want %d in %d", w.Rows(), w.Bytes(), rows, out.Len())
	}
	return out.Bytes()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, data []byte) *Reader {
	t.Helper()
	r, err := Open(t.Context(), &memory{data: data}, fileName)
	must(t, err)
	return r
}

// compare returns the first error of reading, and fails the test on a wrong value.
func (tb *table) compare(t *testing.T, r *Reader) error {
	t.Helper()
	if !slices.Equal(r.Fields(), tb.fields) {
		t.Errorf("fields %v, want %v", r.Fields(), tb.fields)
	}
	for col, want := range tb.columns {
		got, err := r.ReadAll(t.Context(), col)
		if err != nil {
			return err
		}
		for row := range max(got.Len(), want.Len()) {
			if got.Value(row) != want.Value(row) || got.Type == column.String && int(got.Codes[row]) >= got.Dict.Len() {
				t.Errorf("column %d, row %d: %.40v, want %.40v", col, row, got.Value(row), want.Value(row))
				break
			}
		}
	}
	return nil
}

func TestRoundTrip(t *testing.T) {
	for _, c := range []struct{ rows, blockRows, batch int }{{0, 0, 1}, {1, 0, 1}, {9, 1, 4}, {300, 100, 100}, {1001, 64, 7}, {9000, 0, 9000}} {
		tb := mixed(c.rows)
		r := open(t, tb.write(t, Options{BlockRows: c.blockRows}, c.batch))
		must(t, tb.compare(t, r))
		must(t, r.Verify(t.Context()))
		for col, v := range tb.columns {
			posts, err := r.Guideposts(t.Context(), col)
			must(t, err)
			var want []Guidepost
			for from := 0; from < c.rows; from += r.BlockRows() {
				want = append(want, guidepostOf(v.Slice(from, min(c.rows, from+r.BlockRows()))))
			}
			if !slices.Equal(posts, want) || r.Blocks() != len(want) {
				t.Errorf("%v, column %d: guideposts %v, want %v", c, col, posts, want)
			}
		}
	}
}

func TestDecimalsKeepTheirDigits(t *testing.T) {
	cents := column.Decimal(2)
	tb := new(table).add(cents, 3, func(row int) column.Value { return column.Value{Int: 1<<60 + int64(row)} })
	must(t, tb.compare(t, open(t, tb.write(t, Options{}, 3))))
}

func guidepostOf(v column.Vector) Guidepost {
	post := Guidepost{Min: math.Inf(1), Max: math.Inf(-1)}
	for row := range v.Len() {
		if value := v.Value(row); value.Null {
			post.Nulls++
		} else {
			post.Min, post.Max = min(post.Min, value.Number()), max(post.Max, value.Number())
		}
	}
	if v.Type == column.String {
		post.Min, post.Max = math.Inf(-1), math.Inf(1)
	}
	return post
}

func TestBytesIgnoreWorkersAndBatches(t *testing.T) {
	const rows = 300_000 // two stripes, and more strings than a file's dictionary holds
	r, tb := rand.New(rand.NewPCG(3, 4)), new(table)
	for range 4 {
		tb.add(column.Int, rows, func(int) column.Value { return column.Value{Int: int64(r.Uint64())} })
	}
	tb.add(column.String, rows, func(row int) column.Value { return column.Value{Text: fmt.Sprint(row), Null: row%100 == 0} })
	want := tb.write(t, Options{Workers: 1}, rows)
	for workers, batch := range map[int]int{2: 1000, 7: 20_011} {
		if !bytes.Equal(tb.write(t, Options{Workers: workers}, batch), want) {
			t.Errorf("%d workers and batches of %d give other bytes", workers, batch)
		}
	}
	file := open(t, want)
	must(t, tb.compare(t, file))
	must(t, file.Verify(t.Context()))
	first, last := readBlock(t, file, 0, 4).Dict, readBlock(t, file, file.Blocks()-1, 4).Dict
	if first.Len() > maxDictEntries || first != readBlock(t, file, 20, 4).Dict || last.Len() > DefaultBlockRows {
		t.Errorf("dictionaries of %d and %d entries: early blocks must share one, and late ones carry their own", first.Len(), last.Len())
	}
}

func readBlock(t *testing.T, r *Reader, block, col int) *column.Vector {
	t.Helper()
	v := new(column.Vector)
	must(t, r.Read(t.Context(), block, col, v))
	return v
}

func TestDictionaryHoldsUsedEntriesInOrder(t *testing.T) {
	growing, huge := new(column.Dict), new(column.Dict)
	for _, text := range []string{"unused", "b", "a", "b", "under NULL"} {
		growing.Add(text)
	}
	for i := range 10_000 {
		huge.Add(string(rune('a' + i%26)))
	}
	var out bytes.Buffer
	w := NewWriter(&out, []column.Field{{Name: "s", Type: column.String}}, Options{})
	add := func(dict *column.Dict, nulls []uint8, codes ...uint32) {
		must(t, w.Append([]*column.Vector{{Type: column.String, Dict: dict, Codes: codes, Nulls: nulls}}))
	}
	add(growing, []uint8{0, 0, 1, 0}, 3, 2, 4, 1)
	add(huge, nil, 2, 26, 3)
	add(growing, nil, growing.Add("e"), 2, 3)
	must(t, w.Close())
	v := readBlock(t, open(t, out.Bytes()), 0, 0)
	var entries, values string
	for code := range v.Dict.Len() {
		entries += v.Dict.At(uint32(code))
	}
	for row := range v.Len() {
		values += v.Value(row).String()
	}
	if entries != "bacde" || values != "baNULLbcadeab" {
		t.Errorf("entries %q, values %q", entries, values)
	}
}

func TestLongStringsStayOutOfTheFileDictionary(t *testing.T) {
	tb := new(table).add(column.String, 6, func(row int) column.Value {
		return column.Value{Text: strings.Repeat(fmt.Sprint(row), 1+row/3*row%2*maxDictBytes)}
	})
	r := open(t, tb.write(t, Options{BlockRows: 2}, 6))
	must(t, tb.compare(t, r))
	if n := readBlock(t, r, 0, 0).Dict.Len(); n != 2 {
		t.Errorf("the file's dictionary has %d entries, want those of the first block", n)
	}
}

func TestWideFileIsSmallAndReadLazily(t *testing.T) {
	const columns = 900
	tb := new(table)
	for col := range columns {
		tb.add(column.Int, 3, func(row int) column.Value { return column.Value{Int: int64(col * row)} })
	}
	store := &memory{data: tb.write(t, Options{}, 3)}
	if len(store.data) > 56*columns {
		t.Errorf("%d bytes for %d columns", len(store.data), columns)
	}
	r, err := Open(t.Context(), store, fileName)
	must(t, err)
	opening := store.read.Load()
	readBlock(t, r, 0, 500)
	if one := store.read.Load() - opening; opening > openBytes+9*columns || one > 56 {
		t.Errorf("opening read %d bytes, and one column %d", opening, one)
	}
	must(t, tb.compare(t, r))
}

func TestEveryTruncationAndBitFlipIsCorrupt(t *testing.T) {
	tb := mixed(5)
	tb.fields, tb.columns = tb.fields[1:11], tb.columns[1:11]
	sound := tb.write(t, Options{BlockRows: 3}, 5)
	check := func(data []byte, damage string) {
		r, err := Open(t.Context(), &memory{data: data}, fileName)
		faults := []error{err}
		if err == nil {
			faults = []error{tb.compare(t, r), r.Verify(t.Context())}
		}
		for _, err := range faults {
			if !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), fileName) {
				t.Fatalf("%s: %v", damage, err)
			}
		}
	}
	for at := range sound {
		check(sound[:at], fmt.Sprint("cut at ", at))
		check(sound[at+1:], fmt.Sprint("start lost to ", at))
		for bit := range 8 {
			data := slices.Clone(sound)
			data[at] ^= 1 << bit
			check(data, fmt.Sprint("flip in byte ", at))
		}
	}
}

// A writer with a fault would checksum nonsense, which must not crash a reader.
func TestNonsenseBehindSoundChecksums(t *testing.T) {
	sound := mixed(5).write(t, Options{BlockRows: 3}, 5)
	f, trailer := open(t, sound).footer, int64(len(sound)-tailBytes)
	start := f.indexes[len(f.indexes)-1].end()
	for _, section := range []extent{{start, trailer - start}, {trailer, trailerBytes}, f.indexes[4], f.indexes[10], f.dicts[10]} {
		for at := section.offset; at < section.end()-checksumBytes; at++ {
			for _, b := range []byte{0, 1, 0x7f, 0xff} {
				data := slices.Clone(sound)
				data[at] = b
				seal(data[section.offset:section.end()], section.offset)
				r, err := Open(t.Context(), &memory{data: data}, fileName)
				if err == nil {
					err = r.Verify(t.Context())
				}
				if err != nil && !errors.Is(err, ErrCorrupt) && !strings.Contains(err.Error(), "newer") {
					t.Fatalf("byte %d set to %d: %v", at, b, err)
				}
			}
		}
	}
}

// FuzzFile overwrites part of a sound file and makes its checksums good again,
// which a fuzzer alone would never manage.
func FuzzFile(f *testing.F) {
	sound := mixed(40).write(f, Options{BlockRows: 24}, 40)
	r, trailer := open(f, sound), int64(len(sound)-tailBytes)
	start := r.footer.indexes[len(r.footer.indexes)-1].end()
	sections := slices.Concat([]extent{{start, trailer - start}, {trailer, trailerBytes}}, r.footer.indexes, r.footer.dicts)
	for col := range r.Fields() {
		x, err := r.index(f.Context(), col)
		must(f, err)
		sections = append(sections, x.chunks...)
	}
	sections = slices.DeleteFunc(sections, func(at extent) bool { return at.length == 0 })
	for _, section := range sections {
		f.Add(uint16(section.offset+1), []byte{0xff, 3})
	}
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		data := slices.Clone(sound)
		copy(data[int(at)%len(data):], patch)
		for _, section := range sections {
			seal(data[section.offset:section.end()], section.offset)
		}
		r, err := Open(t.Context(), &memory{data: data}, fileName)
		if err == nil {
			err = r.Verify(t.Context())
		}
		if err != nil && !errors.Is(err, ErrCorrupt) && !strings.Contains(err.Error(), "newer") {
			t.Fatal(err)
		}
		for col := 0; err == nil && col < len(r.Fields()); col++ {
			v, err := r.ReadAll(t.Context(), col)
			must(t, err)
			for row := range int(r.Rows()) {
				v.Value(row)
			}
		}
	})
}

func TestVerifyRereadsWhatWasLoaded(t *testing.T) {
	tb := mixed(5)
	data := tb.write(t, Options{}, 5)
	r := open(t, data)
	must(t, tb.compare(t, r))
	data[r.footer.indexes[0].offset]++
	if err := r.Verify(t.Context()); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	data := mixed(1).write(t, Options{}, 1)
	at := len(data) - tailBytes
	binary.LittleEndian.PutUint32(data[at:], format+1)
	seal(data[at:at+trailerBytes], int64(at))
	_, err := Open(t.Context(), &memory{data: data}, fileName)
	if err == nil || errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), fmt.Sprint(fileName, " in memory has format ", format+1)) {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentReadsAfterACancelledOne(t *testing.T) {
	tb := mixed(2000)
	r := open(t, tb.write(t, Options{BlockRows: 128}, 2000))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Read(cancelled, 0, 9, new(column.Vector)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			if err := tb.compare(t, r); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
}

func TestMisuseIsAnError(t *testing.T) {
	fields := []column.Field{{Name: "n", Type: column.Int}, {Name: "s", Type: column.String}}
	number := &column.Vector{Type: column.Int, Ints: []int64{1}}
	for want, columns := range map[string][]*column.Vector{
		"1 columns":         {number},
		"got int":           {number, number},
		"0 values":          {number, {Type: column.String}},
		"not in its dictio": {number, {Type: column.String, Codes: []uint32{0}, Dict: new(column.Dict)}},
	} {
		w := NewWriter(io.Discard, fields, Options{})
		if err := w.Append(columns); err == nil || !strings.Contains(err.Error(), want) || w.Close() != err {
			t.Errorf("got %v, want %q from Append and Close", err, want)
		}
	}
	if NewWriter(io.Discard, fields, Options{BlockRows: maxBlockRows + 1}).Close() == nil {
		t.Error("a block size that readers refuse was written")
	}
	_, closed := io.Pipe()
	closed.Close()
	if err := NewWriter(closed, fields, Options{}).Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed write gave %v", err)
	}
	r := open(t, mixed(1).write(t, Options{}, 1))
	if r.Read(t.Context(), 1, 0, number) == nil || r.Read(t.Context(), 0, 99, number) == nil {
		t.Error("a block outside the file was read")
	}
}
