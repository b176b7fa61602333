package expr

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/column/timetext"
)

func cast(s *step) error {
	switch in, out := s.in[0], &s.out; {
	case in.Type == column.Int && out.Type == column.Float:
		widen(out.Floats, in.Ints, in.mask)
	case in.Type.IsDecimal() && out.Type == column.Float && in.mask != 0:
		out.Widen(in.Vector, column.Float)
	case in.Type.Widens(out.Type) && out.Type.IsDecimal():
		factor := column.Vector{Ints: []int64{out.Type.One() / in.Type.One()}}
		return s.intArithmetic(Multiply, in, operand{Vector: &factor})
	case in.Type == column.Bool && out.Type == column.Float:
		widen(out.Floats, in.Bools, in.mask)
	case in.Type == column.Bool && out.Type == column.Int:
		widen(out.Ints, in.Bools, in.mask)
	case in.Type == column.Int && out.Type == column.Bool:
		for i := range out.Bools {
			out.Bools[i] = bit(in.Ints[i&in.mask] != 0)
		}
	case in.Type == column.Timestamp && out.Type == column.Date:
		for i := range out.Ints {
			out.Ints[i] = floorDiv(in.Ints[i&in.mask], day)
		}
	case in.Type == column.Date && out.Type == column.Timestamp:
		for i := range out.Ints {
			days := in.Ints[i&in.mask]
			if out.Ints[i] = days * day; (days < -maxDays || days > maxDays) && !out.IsNull(i) {
				return errDateRange
			}
		}
	case in.Type == column.Float && out.Type == column.Int:
		for i := range out.Ints {
			x := in.Floats[i&in.mask]
			if out.Ints[i] = int64(math.RoundToEven(x)); !fitsInt(x) && !out.IsNull(i) {
				return castError(floatValue(x), column.Int)
			}
		}
	default:
		return s.eachRow(castScalar)
	}
	return nil
}

func widen[To, From uint8 | int64 | float64](out []To, in []From, mask int) {
	for i := range out {
		out[i] = To(in[i&mask])
	}
}

func fitsInt(x float64) bool { return x >= -0x1p63 && x < 0x1p63 }

func castScalar(s *step, args []column.Value) (column.Value, error) {
	value, ok, err := tryCast(args[0], s.node.Type)
	if !ok && err == nil && s.node.Op == Cast {
		err = castError(args[0], s.node.Type)
	}
	value.Null = !ok
	return value, err
}

func castValue(v column.Value, to column.Type) (column.Value, error) {
	result, ok, err := tryCast(v, to)
	if !ok && err == nil {
		err = castError(v, to)
	}
	return result, err
}

func castError(v column.Value, to column.Type) error {
	advice := "TRY_CAST gives NULL for such values"
	if temporal(to) {
		advice = "write it as 2013-01-31 or 2013-01-31 05:00:00"
	}
	return fmt.Errorf("cannot convert %.60q to %s: %s", v.String(), to, advice)
}

func tryCast(v column.Value, to column.Type) (result column.Value, ok bool, _ error) {
	result, ok = column.Value{Type: to}, true
	switch {
	case to == column.String:
		result.Text = v.String()
	case to.IsDecimal():
		return castDecimal(v, to)
	case v.Type == column.String:
		result, ok = parseValue(strings.TrimSpace(v.Text), to)
	case to == column.Bool:
		result.Int = int64(bit(v.Number() != 0))
	case to == column.Float:
		result.Float = v.Number()
	case to == column.Date:
		result.Int = floorDiv(v.Int, day)
	case to == column.Timestamp:
		result.Int, ok = multiply(v.Int, day)
	case v.Type == column.Float:
		result.Int, ok = int64(math.RoundToEven(v.Float)), fitsInt(v.Float)
	default:
		result.Int, ok = newRescaler("round", v.Type, to, 0).apply(v.Int)
	}
	return result, ok, nil
}

func parseValue(text string, to column.Type) (v column.Value, ok bool) {
	v.Type = to
	switch to {
	case column.Bool:
		switch strings.ToLower(text) {
		case "true", "t", "yes", "y", "1":
			v.Int, ok = 1, true
		case "false", "f", "no", "n", "0":
			ok = true
		}
	case column.Int:
		v.Int, ok = parseInt(text)
	case column.Float:
		v.Float, ok = parseFloat(text)
	case column.Date, column.Timestamp:
		m, read := timetext.Parse(text)
		if v.Int, ok = m.Days, read && m.Days < daysOf(maxYear+1, 1, 1); to == column.Timestamp {
			v.Int = m.Microseconds()
		}
	}
	return v, ok
}

func parseFloat(text string) (float64, bool) {
	x, err := strconv.ParseFloat(text, 64)
	return x, (err == nil || math.IsInf(x, 0)) && !strings.ContainsAny(text, "xX")
}

// parseInt also takes decimals, which it rounds half away from zero.
func parseInt(text string) (int64, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0b") {
		n, err := strconv.ParseInt(text, 0, 64)
		return n, err == nil
	}
	x, ok := parseFloat(text)
	if !ok || !(math.Abs(x) <= 0x1p63) {
		return 0, false
	}
	if math.Abs(x) < 0.25 { // spares the exact path a huge exponent
		return 0, true
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return 0, false
	}
	n, err := strconv.ParseInt(exact.FloatString(0), 10, 64)
	return n, err == nil
}
