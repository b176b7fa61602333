package parquetfile

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

var errCount = errors.New("its values do not match their count")

// checkRuns returns the runs that hold the first n values of run-length data.
// A damaged length would otherwise fill gigabytes.
func checkRuns(runs []byte, width, n int) ([]byte, error) {
	const padding = 1024 // writers round the last run up
	at := 0
	for n > 0 && at < len(runs) {
		header, size := binary.Uvarint(runs[at:])
		count, body := int(min(header>>1, 1<<32)), (width+7)/8
		if isPacked := header&1 == 1; isPacked {
			count, body = 8*count, width*count
		}
		if size <= 0 || count > n+padding {
			return nil, errCount
		}
		at, n = at+size+body, n-count
	}
	// Some writers leave off the bytes of the padding.
	missing := max(at-len(runs), 0)
	if n > 0 || 8*missing > -n*width {
		return nil, errCount
	}
	return append(runs[:at-missing:at-missing], make([]byte, missing)...), nil
}

// decodeLevels gives a byte for each of n run-length encoded levels.
func decodeLevels(into, runs []byte, highest uint8, n int) (_ []byte, err error) {
	width := bits.Len8(highest)
	if runs, err = checkRuns(runs, width, n); err == nil {
		into, err = (&rle.Encoding{BitWidth: width}).DecodeLevels(into, runs)
	}
	return into[:min(n, len(into))], err
}

// sharedPrefixBytes returns the text that a page of DELTA_BYTE_ARRAY takes from earlier values.
func sharedPrefixBytes(p page) (bytes int64) {
	if deltaCount(p.data) > uint64(p.rows) {
		return 0
	}
	lengths, _ := parquet.DeltaBinaryPacked.DecodeInt32(nil, p.data) // decoding the values reports damage
	for _, length := range lengths {
		bytes += int64(length)
	}
	return bytes
}

// decodeIndexes gives a page's entries of the dictionary.
func decodeIndexes(into []int32, p page) ([]int32, error) {
	width := int(p.data[0])
	runs, err := checkRuns(p.data[1:], width, p.present)
	if err != nil {
		return into, err
	}
	return (&rle.Encoding{BitWidth: width}).DecodeInt32(into, runs)
}

// valueDecoder undoes the encodings that have no dictionary.
type valueDecoder struct {
	data    []byte
	offsets []uint32
	narrow  []int32
}

// decode returns a page's physical values, which may share its memory.
func (d *valueDecoder) decode(t parquet.Type, p page) (encoding.Values, error) {
	switch p.encoding {
	case format.Plain:
		if t.Kind() != parquet.ByteArray {
			return t.NewValues(p.data, nil), nil
		}
	case format.RLE:
		if _, err := checkRuns(p.data[4:], 1, p.present); err != nil {
			return encoding.Values{}, err
		}
	case format.DeltaBinaryPacked, format.DeltaLengthByteArray, format.DeltaByteArray:
		if deltaCount(p.data) > uint64(p.rows) {
			return encoding.Values{}, errCount
		}
	}
	if p.encoding == format.DeltaBinaryPacked && t.Kind() == parquet.Int32 {
		// DuckDB lets these deltas take 33 bits, which only the 64-bit decoder gets right.
		wide, err := d.decode(parquet.Int64Type, p)
		if err != nil {
			return wide, err
		}
		d.narrow = d.narrow[:0]
		for _, x := range wide.Int64() {
			d.narrow = append(d.narrow, int32(x))
		}
		return encoding.Int32Values(slices.Clip(d.narrow)), nil
	}
	values, err := t.Decode(t.NewValues(d.data[:0], d.offsets[:0]), p.data, parquet.LookupEncoding(p.encoding))
	d.data, d.offsets = values.Data()
	// Clipped, so that a page with too few values never shows the last one's.
	return t.NewValues(slices.Clip(d.data), slices.Clip(d.offsets)), err
}

// deltaCount returns the third number of a delta header.
func deltaCount(data []byte) (count uint64) {
	for range 3 {
		var size int
		count, size = binary.Uvarint(data)
		data = data[max(size, 0):]
	}
	return count
}
