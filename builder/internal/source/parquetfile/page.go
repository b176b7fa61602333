package parquetfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// plausiblePageBytes is allowed even where the footer gives the column less.
const plausiblePageBytes = 64 << 20

// page is a page, uncompressed. It is valid until the next is read.
type page struct {
	isDictionary bool
	rows         int
	present      int    // rows with a value
	levels       []byte // 1 for each of those and 0 for a NULL; nil if there is no NULL
	encoding     format.Encoding
	data         []byte
}

// pageReader takes a column chunk apart. The library's own misreads some 32-bit
// deltas without an error, and trusts the sizes in a damaged file.
type pageReader struct {
	meta     *format.ColumnMetaData
	optional bool
	from     *bufio.Reader
	headers  *thrift.Decoder

	stored, unpacked, levels []byte
}

func (r *pageReader) open(g *Group, col Column) {
	r.meta, r.optional = &g.meta[col.leaf].MetaData, col.optional
	start := r.meta.DataPageOffset
	if at := r.meta.DictionaryPageOffset; at > 0 && at < start {
		start = at
	}
	if r.from == nil || r.from.Size() != g.file.readAhead {
		r.from = bufio.NewReaderSize(nil, g.file.readAhead)
	}
	r.from.Reset(io.NewSectionReader(g.file.from, start, r.meta.TotalCompressedSize))
	r.headers = thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(r.from))
}

func (r *pageReader) next() (p page, err error) {
	var h format.PageHeader
	if err := r.headers.Decode(&h); err != nil {
		return p, err
	}
	size := int(h.UncompressedPageSize)
	if int64(h.CompressedPageSize) > r.meta.TotalCompressedSize || int64(size) > max(r.meta.TotalUncompressedSize, plausiblePageBytes) {
		return p, errors.New("it is larger than its column")
	}
	r.stored = slices.Grow(r.stored[:0], int(h.CompressedPageSize))[:h.CompressedPageSize]
	if _, err := io.ReadFull(r.from, r.stored); err != nil {
		return p, err
	}
	if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(r.stored) {
		return p, errors.New("its checksum is wrong")
	}
	var runs []byte
	switch stored := slices.Clip(r.stored); h.Type {
	case format.DictionaryPage:
		n := int(h.DictionaryPageHeader.V.NumValues)
		p = page{isDictionary: true, present: n, encoding: format.Plain}
		if p.data, err = r.unpack(stored, size); err == nil && n > 8*len(p.data) {
			err = errors.New("the dictionary is cut short")
		}
		return p, err
	case format.DataPage:
		v1 := &h.DataPageHeader.V
		p.rows, p.encoding = int(v1.NumValues), v1.Encoding
		if r.optional && v1.DefinitionLevelEncoding != format.RLE {
			return p, fmt.Errorf("its NULLs have the encoding %s", v1.DefinitionLevelEncoding)
		}
		if p.data, err = r.unpack(stored, size); err == nil && r.optional {
			end := 4 + binary.LittleEndian.Uint32(p.data)
			runs, p.data = p.data[4:end], p.data[end:]
		}
	case format.DataPageV2:
		v2 := &h.DataPageHeaderV2.V
		end := v2.RepetitionLevelsByteLength + v2.DefinitionLevelsByteLength
		p.rows, p.encoding = int(v2.NumValues), v2.Encoding
		if runs, p.data = stored[v2.RepetitionLevelsByteLength:end], stored[end:]; v2.IsCompressed.V || !v2.IsCompressed.Valid {
			p.data, err = r.unpack(p.data, size-int(end))
		}
	}
	if p.present = p.rows; err == nil && (p.rows < 0 || int64(p.rows) > r.meta.NumValues) {
		err = errors.New("it has more rows than its column")
	}
	if err != nil || !r.optional {
		return p, err
	}
	return p, r.readLevels(&p, runs)
}

func (r *pageReader) unpack(packed []byte, size int) (_ []byte, err error) {
	if r.meta.Codec == format.Uncompressed || len(packed) == 0 {
		return packed, nil
	}
	r.unpacked = slices.Grow(r.unpacked[:0], size)[:size]
	if r.meta.Codec == format.Lz4Raw {
		// The library answers a damaged block by doubling its buffer without end.
		size, err = lz4.UncompressBlock(packed, r.unpacked)
		return r.unpacked[:size:size], err
	}
	r.unpacked, err = parquet.LookupCompressionCodec(r.meta.Codec).Decode(r.unpacked, packed)
	return slices.Clip(r.unpacked), err
}

func (r *pageReader) readLevels(p *page, runs []byte) (err error) {
	if r.levels, err = decodeBits(r.levels, runs, p.rows); err != nil {
		return err
	}
	if p.present = bytes.Count(r.levels, []byte{1}); p.present < p.rows {
		p.levels = r.levels
	}
	if p.present+bytes.Count(p.levels, []byte{0}) != p.rows {
		return errors.New("a flat column has nested values")
	}
	return nil
}
