package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/glimpse/glimpse/blobs/column"
)

// decoder turns physical values into those of a vector.
type decoder struct {
	storage
	as             column.Type
	binarySingles  bool
	cutNanoseconds bool
	wide           []int64
}

// decode makes into the n values of a page or dictionary. It may share their memory.
func (d *decoder) decode(values encoding.Values, n int, into, scratch *column.Vector) error {
	switch {
	case d.physical == format.Double:
		*into = column.Vector{Type: column.Float, Floats: values.Double()[:n]}
		return nil
	case d.physical == format.Int64 && (d.meaning == plain || d.meaning == timestamp && d.unit == time.Microsecond):
		*into = column.Vector{Type: d.as, Ints: values.Int64()[:n]}
		return nil
	}
	scratch.Reset(d.as, n)
	if d.as == column.String {
		scratch.Dict = new(column.Dict)
		for i := range scratch.Codes {
			scratch.Codes[i] = uint32(i)
		}
	}
	*into = *scratch
	switch d.physical {
	case format.Boolean:
		packed := values.Boolean()
		for i := range into.Bools {
			into.Bools[i] = packed[i>>3] >> (i & 7) & 1
		}
	case format.Float:
		for i, x := range values.Float()[:n] {
			into.Floats[i] = d.widen(x)
		}
	case format.Int96:
		const julianEpoch = 2440588
		for i, x := range values.Int96()[:n] {
			nanos := int64(x[1])<<32 | int64(x[0])
			d.cutNanoseconds = d.cutNanoseconds || nanos%1000 != 0
			into.Ints[i] = (int64(x[2])-julianEpoch)*(24*time.Hour).Microseconds() + nanos/1000
		}
	case format.Int32:
		mask := int64(-1)
		if d.meaning == unsigned {
			mask = math.MaxUint32
		}
		d.wide = d.wide[:0]
		for _, x := range values.Int32()[:n] {
			d.wide = append(d.wide, int64(x)&mask)
		}
		return d.decodeIntegers(d.wide, into)
	case format.Int64:
		return d.decodeIntegers(values.Int64()[:n], into)
	case format.ByteArray:
		data, offsets := values.ByteArray()
		if d.meaning == plain && n > 0 && isWholeText(data, offsets[:n+1]) {
			text := unsafe.String(unsafe.SliceData(data), len(data)) // Add copies it
			into.Dict.Grow(n, len(text))
			for i := range n {
				into.Dict.Add(text[offsets[i]:offsets[i+1]])
			}
			return nil
		}
		return d.decodeBytes(func(i int) []byte { return data[offsets[i]:offsets[i+1]] }, into)
	default:
		data, size := values.FixedLenByteArray()
		return d.decodeBytes(func(i int) []byte { return data[i*size:][:size] }, into)
	}
	return nil
}

// isWholeText reports whether every value is UTF-8, far faster than asking of each.
func isWholeText(data []byte, offsets []uint32) bool {
	for _, at := range offsets {
		if int(at) < len(data) && !utf8.RuneStart(data[at]) {
			return false
		}
	}
	return utf8.Valid(data)
}

func (d *decoder) decodeIntegers(values []int64, into *column.Vector) error {
	switch {
	case d.meaning == timeOfDay:
		for _, x := range values {
			into.Dict.Add(time.Unix(0, x*int64(d.unit)).UTC().Format("15:04:05.999999999"))
		}
	case d.as == column.String:
		for _, x := range values {
			if d.meaning == unsigned {
				into.Dict.Add(strconv.FormatUint(uint64(x), 10))
			} else {
				into.Dict.Add(withPoint(strconv.FormatInt(x, 10), d.scale))
			}
		}
	case d.unit == time.Millisecond:
		for i, x := range values {
			if isInfinite(d.as, x) {
				into.Ints[i] = x
			} else if into.Ints[i] = x * 1000; into.Ints[i]/1000 != x {
				return fmt.Errorf("a timestamp of %d ms is out of range", x)
			}
		}
	case d.unit == time.Nanosecond:
		for i, x := range values {
			into.Ints[i] = x
			if !isInfinite(d.as, x) {
				into.Ints[i] = x / 1000
				d.cutNanoseconds = d.cutNanoseconds || x%1000 != 0
			}
		}
	default:
		copy(into.Ints, values)
		if d.meaning == unsigned {
			for _, x := range values {
				if x < 0 {
					return ErrOverflow
				}
			}
		}
	}
	return nil
}

func (d *decoder) decodeBytes(at func(int) []byte, into *column.Vector) error {
	for i := range into.Len() {
		switch value := at(i); {
		case d.meaning == halfFloat:
			into.Floats[i] = d.widen(float32(fromHalf(binary.LittleEndian.Uint16(value))))
		case d.meaning == uuid:
			into.Dict.Add(fmt.Sprintf("%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:]))
		case d.meaning == decimal:
			if err := d.decodeDecimal(value, into, i); err != nil {
				return err
			}
		case utf8.Valid(value):
			into.Dict.Add(string(value))
		default:
			into.Dict.Add(escaped(value))
		}
	}
	return nil
}

// decodeDecimal reads a big-endian two's complement integer.
func (d *decoder) decodeDecimal(value []byte, into *column.Vector, row int) error {
	negative := len(value) > 0 && value[0] >= 0x80
	var small int64
	if negative {
		small = -1
	}
	fits := true
	for _, b := range value {
		fits = fits && small<<8>>8 == small
		small = small<<8 | int64(b)
	}
	switch {
	case d.as != column.String && !fits:
		return ErrOverflow
	case d.as != column.String:
		into.Ints[row] = small
	case fits:
		into.Dict.Add(withPoint(strconv.FormatInt(small, 10), d.scale))
	default:
		large := new(big.Int).SetBytes(value)
		if negative {
			large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		into.Dict.Add(withPoint(large.String(), d.scale))
	}
	return nil
}

// withPoint puts a point before the last scale digits of an integer.
func withPoint(integer string, scale int) string {
	if scale == 0 {
		return integer
	}
	digits := strings.TrimPrefix(integer, "-")
	sign := integer[:len(integer)-len(digits)]
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}

// widen returns the float that a single's shortest spelling stands for, so that
// what was written as 0.05 still equals 0.05.
func (d *decoder) widen(single float32) float64 {
	x := float64(single)
	if d.binarySingles || x == 0 {
		return x
	}
	// Both the digits and the power of ten are exact here, so the quotient rounds once.
	if size := math.Abs(x); size > 1e-12 && size < 1e5 {
		_, exponent := math.Frexp(size)
		for places := max(0, 5-exponent*1233>>12); places <= 22; places++ { // from six digits or five
			unit := math.Pow10(places)
			digits := math.RoundToEven(x * unit)
			if float32(digits/unit) != single {
				continue
			}
			if isTie := math.Abs(x*unit-digits) == 0.5; isTie {
				break
			}
			return digits / unit
		}
	}
	var buffer [24]byte
	x, _ = strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], x, 'e', -1, 32)), 64) // it was just printed
	return x
}

func fromHalf(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// escaped spells binary data as DuckDB does: \xAB for all but printable ASCII.
func escaped(value []byte) string {
	var text []byte
	for _, b := range value {
		if b < ' ' || b > '~' || b == '\\' || b == '\'' || b == '"' {
			text = fmt.Appendf(text, `\x%02X`, b)
		} else {
			text = append(text, b)
		}
	}
	return string(text)
}
