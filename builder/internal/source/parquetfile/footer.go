package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// footer is the part of a file's metadata that reading needs. The library's own
// struct refuses what the specification allows, such as a key with no value.
type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	Rows      int64                  `thrift:"3,required"`
	Groups    []groupMeta            `thrift:"4,required"`
	Encrypted *struct{}              `thrift:"8,optional"`
}

type groupMeta struct {
	Columns []struct {
		Meta chunkMeta `thrift:"3,optional"`
	} `thrift:"1,required"`
	Rows int64 `thrift:"3,required"`
}

// chunkMeta describes one leaf's pages in one row group.
type chunkMeta struct {
	Codec            format.CompressionCodec `thrift:"4,required"`
	Values           int64                   `thrift:"5,required"`
	UnpackedBytes    int64                   `thrift:"6,required"`
	StoredBytes      int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
}

var errEncrypted = errors.New("the Parquet file is encrypted; write it again without encryption")

func readFooter(from io.ReaderAt, size int64) (*footer, error) {
	var tail [8]byte
	if size < int64(len("PAR1")+len(tail)) {
		return nil, io.ErrUnexpectedEOF
	}
	if _, err := from.ReadAt(tail[:], size-8); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return nil, errEncrypted
	case magic != "PAR1" || length > size-12:
		return nil, errors.New("it does not end with a footer")
	}
	data := make([]byte, length)
	if _, err := from.ReadAt(data, size-8-length); err != nil {
		return nil, err
	}
	f := new(footer)
	if err := thrift.NewDecoder(shortLists{new(thrift.CompactProtocol).NewReader(bytes.NewReader(data)), len(data)}).Decode(f); err != nil {
		return nil, err
	}
	if f.Encrypted != nil {
		return nil, errEncrypted
	}
	return f, nil
}

// shortLists refuses a list that is longer than its input, before it is allocated.
type shortLists struct {
	thriftReader
	bytes int
}

// thriftReader has a method named Reader, which a field of that name would hide.
type thriftReader = thrift.Reader

func (r shortLists) ReadList() (thrift.List, error) {
	list, err := r.thriftReader.ReadList()
	if err == nil && int(list.Size) > r.bytes {
		err = errCount
	}
	return list, err
}
