package codec

import (
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/glimpse/glimpse/blobs/column"
)

const (
	// MaxTextBytes bounds the text of one dictionary, and so a reader's memory.
	MaxTextBytes = 1 << 30
	// Below minCompressed bytes, starting zstd costs more than it saves.
	minCompressed = 512
	// maxExpansion is zstd's own limit: four bytes can stand for 128 KiB.
	maxExpansion = 32 << 10
)

// Both fail only on invalid options, and take their memory on first use.
var (
	compressor, _ = zstd.NewWriter(nil, zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
)

// appendCompressed writes the length, the stored size and the stored bytes.
// They are plain itself, and the numbers equal, unless zstd saves a quarter.
func appendCompressed(out, plain []byte) []byte {
	stored := plain
	if len(plain) >= minCompressed {
		if small := compressor.EncodeAll(plain, nil); len(small) <= len(plain)/4*3 {
			stored = small
		}
	}
	return append(AppendCount(AppendCount(out, len(plain)), len(stored)), stored...)
}

func readCompressed(c *Cursor, buffer *[]byte, limit int) []byte {
	length := c.Count(limit)
	stored := c.Bytes(c.Count(length))
	if len(stored) == length {
		return stored
	}
	if length/maxExpansion < len(stored) {
		const slack = 64 // lets zstd copy in whole words
		plain, err := decompressor.DecodeAll(stored, sized(buffer, length+slack)[:0])
		if err == nil && len(plain) == length {
			return plain
		}
	}
	c.Fail()
	return nil
}

// AppendDict writes the first n entries: n, their lengths, and their text.
func (e *Encoder) AppendDict(out []byte, dict *column.Dict, n int) []byte {
	lengths := sized(&e.words, n)
	e.text = e.text[:0]
	for code := range lengths {
		entry := dict.At(uint32(code))
		lengths[code] = int64(len(entry))
		e.text = append(e.text, entry...)
	}
	return appendCompressed(e.appendWords(AppendCount(out, n), run{words: lengths}), e.text)
}

// Dict decodes a dictionary of at most limit entries.
func (d *Decoder) Dict(data []byte, limit int) (*column.Dict, error) {
	c := NewCursor(data)
	dict := readDict(d, &c, limit)
	return dict, c.Finish()
}

// readDict never returns an empty dictionary: a code under NULL needs an entry.
func readDict(d *Decoder, c *Cursor, limit int) *column.Dict {
	lengths := make([]uint32, c.Count(limit))
	readWords(d, c, lengths, 0)
	text := readCompressed(c, &d.plain, MaxTextBytes)
	dict := new(column.Dict)
	dict.Grow(len(lengths), len(text))
	for _, length := range lengths {
		if uint64(length) > uint64(len(text)) {
			c.Fail()
			break
		}
		dict.Add(unsafe.String(unsafe.SliceData(text), length))
		text = text[length:]
	}
	if len(text) > 0 {
		c.Fail()
	}
	if dict.Len() == 0 {
		dict.Add("")
	}
	return dict
}
