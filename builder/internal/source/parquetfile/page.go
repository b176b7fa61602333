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

	"github.com/glimpse/glimpse/blobs/column"
)

// plausiblePageBytes is allowed even where the footer gives the column less.
const plausiblePageBytes = 64 << 20

// page is a page, uncompressed. It is valid until the next is read.
type page struct {
	isDictionary bool
	isPlainText  bool
	rows         int    // or, in a list, its items
	present      int    // rows with a value
	definitions  []byte // a level for each row; nil if all have a value
	repetitions  []byte // nil outside a list
	encoding     format.Encoding
	data         []byte
}

// skip drops rows and their levels from the front.
func (p *page) skip(rows int) {
	p.rows -= rows
	if p.definitions != nil {
		p.definitions = p.definitions[rows:]
	}
	if p.repetitions != nil {
		p.repetitions = p.repetitions[rows:]
	}
}

// pageReader takes a column chunk apart. The library's own misreads some 32-bit
// deltas without an error, and trusts the sizes in a damaged file.
type pageReader struct {
	group   *Group
	leaf    *node
	meta    *chunkMeta
	from    *bufio.Reader
	headers *thrift.Decoder

	stored, unpacked, definitions, repetitions []byte
	// The bytes reserved from the group, for the dictionary and for the largest other page.
	dictionaryBytes, pageBytes int64
}

func (r *pageReader) open(g *Group, leaf *node) {
	r.group, r.leaf, r.meta, r.dictionaryBytes, r.pageBytes = g, leaf, g.chunk(leaf.firstLeaf), 0, 0
	start := r.meta.DataOffset
	if at := r.meta.DictionaryOffset; at > 0 && at < start {
		start = at
	}
	if size := min(g.file.ReadAhead, int(r.meta.StoredBytes)); r.from == nil || r.from.Size() < size {
		r.from = bufio.NewReaderSize(nil, size)
	}
	r.from.Reset(io.NewSectionReader(g.file.from, start, r.meta.StoredBytes))
	r.headers = thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(r.from))
}

func (r *pageReader) next() (p page, err error) {
	var h format.PageHeader
	if err := r.headers.Decode(&h); err != nil {
		return p, err
	}
	switch h.Type {
	case format.DictionaryPage:
		p = page{isDictionary: true, present: int(h.DictionaryPageHeader.V.NumValues), encoding: format.Plain}
	case format.DataPage:
		p = page{rows: int(h.DataPageHeader.V.NumValues), encoding: h.DataPageHeader.V.Encoding}
	case format.DataPageV2:
		p = page{rows: int(h.DataPageHeaderV2.V.NumValues), encoding: h.DataPageHeaderV2.V.Encoding}
	}
	p.isPlainText = !p.isDictionary && p.encoding == format.Plain && r.leaf.Type.V == format.ByteArray
	if err := r.readStored(&h, &p); err != nil {
		return p, err
	}
	var repetitions, definitions []byte
	switch stored, size := slices.Clip(r.stored), int(h.UncompressedPageSize); h.Type {
	case format.DictionaryPage:
		if p.data, err = r.unpack(stored, size); err == nil && p.present > 8*len(p.data) {
			err = errors.New("the dictionary is cut short")
		}
		return p, err
	case format.DataPage:
		if encoding := h.DataPageHeader.V.DefinitionLevelEncoding; r.leaf.definition > 0 && encoding != format.RLE {
			return p, fmt.Errorf("its NULLs have the encoding %s", encoding)
		}
		if p.data, err = r.unpack(stored, size); err == nil {
			repetitions, p.data = cutRuns(p.data, r.leaf.repetition)
			definitions, p.data = cutRuns(p.data, r.leaf.definition)
		}
	case format.DataPageV2:
		v2 := &h.DataPageHeaderV2.V
		middle, end := v2.RepetitionLevelsByteLength, v2.RepetitionLevelsByteLength+v2.DefinitionLevelsByteLength
		if repetitions, definitions, p.data = stored[:middle], stored[middle:end], stored[end:]; v2.IsCompressed.V || !v2.IsCompressed.Valid {
			p.data, err = r.unpack(p.data, size-int(end))
		}
	}
	if err == nil && p.encoding == format.DeltaByteArray {
		err = r.group.reserve(&r.pageBytes, 2*sharedPrefixBytes(p))
	}
	if err != nil {
		return p, err
	}
	return p, r.readLevels(&p, repetitions, definitions)
}

// readStored reads a page's bytes, if there is memory to decode them.
func (r *pageReader) readStored(h *format.PageHeader, p *page) error {
	stored, unpacked := int64(h.CompressedPageSize), int64(h.UncompressedPageSize)
	switch {
	case stored > r.meta.StoredBytes || unpacked > max(r.meta.UnpackedBytes, plausiblePageBytes):
		return errors.New("it is larger than its column")
	case p.rows < 0 || int64(p.rows) > r.meta.Values:
		return errors.New("it has more rows than its column")
	}
	// Values are held as they are packed, as they are encoded, and decoded.
	holds, needs := &r.pageBytes, stored+unpacked+int64(p.rows)*5
	if r.meta.Codec == format.Uncompressed {
		needs -= stored
	}
	if p.isDictionary {
		holds = &r.dictionaryBytes
	}
	if !p.isPlainText && r.leaf.Type.V != format.Int64 && r.leaf.Type.V != format.Double {
		needs += 2 * unpacked
	}
	if err := r.group.reserve(holds, needs); err != nil {
		return err
	}
	r.stored = column.Resize(r.stored, int(stored))
	if _, err := io.ReadFull(r.from, r.stored); err != nil {
		return err
	}
	if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(r.stored) {
		return errors.New("its checksum is wrong")
	}
	return nil
}

// cutRuns takes encoded levels off the front of a page, which has none where the highest is 0.
func cutRuns(data []byte, highest uint8) (runs, rest []byte) {
	if highest == 0 {
		return nil, data
	}
	end := 4 + binary.LittleEndian.Uint32(data)
	return data[4:end], data[end:]
}

func (r *pageReader) unpack(packed []byte, size int) (_ []byte, err error) {
	if r.meta.Codec == format.Uncompressed || len(packed) == 0 {
		return packed, nil
	}
	r.unpacked = column.Resize(r.unpacked, size)
	if r.meta.Codec == format.Lz4Raw {
		// The library answers a damaged block by doubling its buffer without end.
		size, err = lz4.UncompressBlock(packed, r.unpacked)
		return r.unpacked[:size:size], err
	}
	r.unpacked, err = parquet.LookupCompressionCodec(r.meta.Codec).Decode(r.unpacked, packed)
	return slices.Clip(r.unpacked), err
}

func (r *pageReader) readLevels(p *page, repetitions, definitions []byte) (err error) {
	if p.present = p.rows; r.leaf.definition == 0 || p.rows == 0 {
		return nil
	}
	if r.leaf.repetition > 0 {
		if r.repetitions, err = decodeLevels(r.repetitions, repetitions, r.leaf.repetition, p.rows); err != nil {
			return err
		}
		p.repetitions = r.repetitions
	}
	if r.definitions, err = decodeLevels(r.definitions, definitions, r.leaf.definition, p.rows); err != nil {
		return err
	}
	if p.present = bytes.Count(r.definitions, []byte{r.leaf.definition}); p.present < p.rows {
		p.definitions = r.definitions
	}
	if p.present+bytes.Count(p.definitions, []byte{0}) < p.rows && slices.Max(r.definitions) > r.leaf.definition {
		return errors.New("its values are nested deeper than its column")
	}
	return nil
}
