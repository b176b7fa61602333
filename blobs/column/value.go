package column

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// Value is one scalar. Int holds a Bool (0 or 1), Int, Date, Timestamp or
// [Decimal].
type Value struct {
	Type  Type
	Null  bool
	Int   int64
	Float float64
	Text  string
}

// Number returns any value but a String as a float.
func (v Value) Number() float64 {
	if v.Type == Float {
		return v.Float
	}
	return v.Type.Number(v.Int)
}

// String spells the value as a SQL cast to text does, and NULL as "NULL".
func (v Value) String() string {
	switch {
	case v.Null:
		return "NULL"
	case v.Type == Bool:
		return strconv.FormatBool(v.Int != 0)
	case v.Type == Float:
		return formatFloat(v.Float)
	case v.Type == String:
		return v.Text
	case v.Type == Date:
		return time.Unix(v.Int*86400, 0).UTC().Format(time.DateOnly)
	case v.Type == Timestamp:
		return time.UnixMicro(v.Int).UTC().Format("2006-01-02 15:04:05.999999")
	}
	return formatDecimal(v.Int, v.Type.Scale())
}

func formatFloat(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "nan"
	case math.IsInf(x, 1):
		return "inf"
	case math.IsInf(x, -1):
		return "-inf"
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// Compare orders two values of one type as SQL sorts them: NaN after every
// number, and NULL last.
func (v Value) Compare(other Value) int {
	switch {
	case v.Null && other.Null:
		return 0
	case v.Null:
		return 1
	case other.Null:
		return -1
	case v.Type == String:
		return strings.Compare(v.Text, other.Text)
	case v.Type == Float:
		return cmp.Compare(-other.Float, -v.Float) // cmp puts NaN first
	}
	return cmp.Compare(v.Int, other.Int)
}
