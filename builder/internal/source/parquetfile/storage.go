package parquetfile

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/glimpse/glimpse/blobs/column"
)

// meaning is what a column's physical values stand for.
type meaning uint8

const (
	plain meaning = iota
	unsigned
	decimal
	date
	timestamp
	timeOfDay
	uuid
	halfFloat
	nothing
)

// storage is how a column's values are stored.
type storage struct {
	physical format.Type
	meaning  meaning
	length   int           // of a fixed-length value
	scale    int           // of a decimal
	unit     time.Duration // of a timestamp or a time of day
}

func (s storage) isBytes() bool {
	return s.physical == format.ByteArray || s.physical == format.FixedLenByteArray
}

func (s storage) isInteger() bool { return s.physical == format.Int32 || s.physical == format.Int64 }

func (s storage) result() column.Type {
	switch {
	case s.meaning == nothing:
		return 0
	case s.physical == format.Boolean:
		return column.Bool
	case s.physical == format.Float || s.physical == format.Double || s.meaning == halfFloat:
		return column.Float
	case s.meaning == decimal && s.scale != 0:
		return column.Decimal(min(s.scale, column.MaxScale))
	case s.physical == format.Int96 || s.meaning == timestamp:
		return column.Timestamp
	case s.meaning == date:
		return column.Date
	case s.meaning == timeOfDay || s.isBytes() && s.meaning != decimal:
		return column.String
	}
	return column.Int
}

func (s storage) wide() bool {
	return s.meaning == unsigned && s.physical == format.Int64 || s.meaning == decimal && (s.physical == format.ByteArray || s.length > 8 || s.scale > column.MaxScale)
}

// maxScale is that of a 256-bit decimal.
const maxScale = 76

// storageOf describes a leaf, or says what it is if it cannot be read.
func storageOf(e *format.SchemaElement) (s storage, unsupported string) {
	s.physical, s.length = e.Type.V, int(e.TypeLength.V)
	if e.ConvertedType.Valid {
		switch e.ConvertedType.V {
		case deprecated.Decimal:
			s.meaning, s.scale = decimal, int(e.Scale.V)
		case deprecated.Date:
			s.meaning = date
		case deprecated.TimeMillis:
			s.meaning, s.unit = timeOfDay, time.Millisecond
		case deprecated.TimeMicros:
			s.meaning, s.unit = timeOfDay, time.Microsecond
		case deprecated.TimestampMillis:
			s.meaning, s.unit = timestamp, time.Millisecond
		case deprecated.TimestampMicros:
			s.meaning, s.unit = timestamp, time.Microsecond
		case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
			s.meaning = unsigned
		case deprecated.Interval:
			return s, "interval"
		}
	}
	switch logical := e.LogicalType.Value.(type) {
	case *format.DecimalType:
		s.meaning, s.scale = decimal, int(logical.Scale)
	case *format.DateType:
		s.meaning = date
	case *format.TimeType:
		s.meaning, s.unit = timeOfDay, logical.Unit.Value.Duration()
	case *format.TimestampType:
		s.meaning, s.unit = timestamp, logical.Unit.Value.Duration()
	case *format.IntType:
		if !logical.IsSigned {
			s.meaning = unsigned
		}
	case *format.NullType:
		s.meaning = nothing
	case *format.UUIDType:
		s.meaning = uuid
	case *format.Float16Type:
		s.meaning = halfFloat
	}
	if !s.coherent() {
		return s, "an annotation that does not suit its values"
	}
	return s, ""
}

func (s storage) coherent() bool {
	switch s.meaning {
	case plain, nothing:
		return true
	case decimal:
		return (s.isInteger() || s.isBytes()) && s.scale >= 0 && s.scale <= maxScale
	case uuid:
		return s.physical == format.FixedLenByteArray && s.length == 16
	case halfFloat:
		return s.physical == format.FixedLenByteArray && s.length == 2
	}
	return s.isInteger()
}
