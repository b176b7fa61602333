package expr

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/go-faster/jx"

	"github.com/glimpse/glimpse/blobs/column"
)

// JSON is text. Each function checks all of it, and then follows a path into it.
const (
	jsonExtract       Op = "json_extract"
	jsonExtractString Op = "json_extract_string"
)

func defineJSON() {
	const text = column.String
	for op, f := range map[Op]struct {
		result   column.Type
		optional int
		of       func(*workspace) column.Value
	}{
		jsonExtract:         {text, 0, (*workspace).jsonText},
		jsonExtractString:   {text, 0, (*workspace).jsonString},
		"json_array_length": {column.Int, 1, (*workspace).jsonArrayLength},
		"json_type":         {text, 1, (*workspace).jsonType},
	} {
		functions[op] = &function{params: takes(text, text), optional: f.optional, result: f.result, bind: bindJSON, scalar: atPath(f.of), makesNulls: true}
	}
	functions["json_valid"] = &function{params: takes(text), result: column.Bool,
		scalar: func(s *step, a []column.Value) (column.Value, error) {
			return boolValue(s.work.openJSON(a[0].Text)), nil
		}}
}

// bindJSON takes an int as a place in an array, and reports a faulty constant path at once.
func bindJSON(op Op, args []*Node) (_ *Node, err error) {
	if len(args) > 1 && args[1].Type == column.Int && !args[1].isNull() {
		place, err := Apply(Concatenate, NewConstant(textValue("$[")), args[1])
		if err != nil {
			return nil, err
		}
		args[1] = build(Concatenate, column.String, place, NewConstant(textValue("]")))
	}
	if len(args) > 1 && args[1].Op == Constant {
		if _, err = parsePath(args[1].Value.Text); err != nil {
			return nil, err
		}
	}
	return bindSignature(op, args)
}

// pathStep goes to a key of an object, or to a place in an array. One step of a pointer may be either.
type pathStep struct {
	key            string
	place          int // from the end if negative
	isKey, isPlace bool
}

// parsePath reads $.a[0]."b c", the pointer /a/0, or a bare key.
func parsePath(path string) (steps []pathStep, _ error) {
	switch {
	case path == "":
		return nil, nil
	case path[0] == '/':
		for key := range strings.SplitSeq(path[1:], "/") {
			place, err := strconv.ParseUint(key, 10, 31)
			steps = append(steps, pathStep{strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~"), int(place), true, err == nil})
		}
		return steps, nil
	case path[0] != '$':
		return []pathStep{{key: path, isKey: true}}, nil
	}
	for rest := path[1:]; rest != ""; {
		step, after, ok := cutPathStep(rest)
		if !ok && strings.Contains(rest, "*") {
			return nil, errors.New("a JSON path with * would give a list, and lists are not supported: name one key or place")
		} else if !ok {
			return nil, fmt.Errorf(`cannot read the JSON path %.60q: write it like $.a[0]."b c"`, path)
		}
		steps, rest = append(steps, step), after
	}
	return steps, nil
}

func cutPathStep(path string) (step pathStep, rest string, ok bool) {
	switch {
	case strings.HasPrefix(path, `."`):
		step.key, rest, ok = strings.Cut(path[2:], `"`)
	case path[0] == '.':
		end := 1 + strings.IndexAny(path[1:]+".", ".[")
		step.key, rest = path[1:end], path[end:]
		ok = step.key != "" && step.key != "*" && step.key != "**"
	case path[0] == '[':
		number, rest, closed := strings.Cut(path[1:], "]")
		place, err := strconv.Atoi(strings.Replace(number, "#-", "-", 1))
		return pathStep{place: place, isPlace: true}, rest, closed && err == nil
	}
	step.isKey = true
	return step, rest, ok
}

// openJSON puts the decoder at the start of some text, and reports whether that is
// JSON. If it is, reading it cannot fail.
func (w *workspace) openJSON(text string) bool {
	data := unsafe.Slice(unsafe.StringData(text), len(text))
	w.json.ResetBytes(data)
	err := w.json.Validate()
	w.json.ResetBytes(data)
	return err == nil
}

// follow moves a decoder to the value that the step leads to, and reports whether there is one.
func (p pathStep) follow(d *jx.Decoder) bool {
	switch kind := d.Next(); {
	case kind == jx.Object && p.isKey:
		for fields, _ := d.ObjIter(); fields.Next(); _ = d.Skip() {
			if string(fields.Key()) == p.key {
				return true
			}
		}
	case kind == jx.Array && p.isPlace:
		if p.place < 0 {
			array, _ := d.Raw()
			d.ResetBytes(array)
			p.place += countItems(d)
			d.ResetBytes(array)
		}
		for items, _ := d.ArrIter(); items.Next(); _ = d.Skip() {
			if p.place--; p.place == -1 {
				return true
			}
		}
	}
	return false
}

func countItems(d *jx.Decoder) (count int) {
	for items, _ := d.ArrIter(); items.Next(); _ = d.Skip() {
		count++
	}
	return count
}

// atPath makes a function of the value at a path, which gives NULL where there is none.
func atPath(of func(*workspace) column.Value) scalarFunc {
	return func(s *step, args []column.Value) (_ column.Value, err error) {
		t, path := s.text, optionalText(args, 1)
		if t.pattern != path {
			if t.path, err = parsePath(path); err != nil {
				return column.Value{}, err
			}
			t.pattern = path
		}
		if !s.work.openJSON(args[0].Text) {
			return column.Value{}, fmt.Errorf("%.60q is not JSON: guard it with json_valid", args[0].Text)
		}
		for _, step := range t.path {
			if !step.follow(&s.work.json) {
				return column.Value{Null: true}, nil
			}
		}
		return of(s.work), nil
	}
}

func (w *workspace) jsonArrayLength() column.Value {
	if w.json.Next() != jx.Array {
		return intValue(0)
	}
	return intValue(int64(countItems(&w.json)))
}

// jsonTypes are DuckDB's names.
var jsonTypes = map[jx.Type]string{jx.String: "VARCHAR", jx.Bool: "BOOLEAN", jx.Null: "NULL", jx.Array: "ARRAY", jx.Object: "OBJECT"}

func (w *workspace) jsonType() column.Value {
	if name, ok := jsonTypes[w.json.Next()]; ok {
		return textValue(name)
	}
	number := rawScalar(&w.json)
	if _, err := strconv.ParseUint(string(number), 10, 64); err == nil {
		return textValue("UBIGINT")
	}
	if _, err := strconv.ParseInt(string(number), 10, 64); err == nil {
		return textValue("BIGINT")
	}
	return textValue("DOUBLE")
}

func rawScalar(d *jx.Decoder) []byte {
	raw, _ := d.Raw()
	return bytes.TrimSpace(raw)
}

func (w *workspace) jsonText() column.Value { return w.built(appendJSON(w.buffer[:0], &w.json)) }

// jsonString gives a string without its quotes, and NULL for null.
func (w *workspace) jsonString() column.Value {
	switch w.json.Next() {
	case jx.Null:
		return column.Value{Null: true}
	case jx.String:
		text, _ := w.json.StrAppend(w.buffer[:0])
		return w.built(text)
	}
	return w.jsonText()
}

// appendJSON writes the next value without spaces, and gives equal strings and floats one spelling.
func appendJSON(out []byte, d *jx.Decoder) []byte {
	switch d.Next() {
	case jx.String:
		text, _ := d.StrBytes()
		return appendJSONString(out, text)
	case jx.Array:
		out = append(out, '[')
		for items, _ := d.ArrIter(); items.Next(); {
			out = append(appendJSON(out, d), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case jx.Object:
		out = append(out, '{')
		for fields, _ := d.ObjIter(); fields.Next(); {
			out = append(appendJSON(append(appendJSONString(out, fields.Key()), ':'), d), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	}
	raw := rawScalar(d)
	if bytes.ContainsAny(raw, ".eE") {
		if x, err := strconv.ParseFloat(string(raw), 64); err == nil {
			return appendJSONFloat(out, x)
		}
	}
	return append(out, raw...)
}

func appendJSONFloat(out []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case size >= 1e21 || size < 1e-6 && size != 0:
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
		power, _ := strconv.Atoi(exponent)
		return fmt.Appendf(out, "%se%d", digits, power)
	case x == math.Trunc(x):
		return append(strconv.AppendFloat(out, x, 'f', -1, 64), ".0"...)
	}
	return strconv.AppendFloat(out, x, 'f', -1, 64)
}

func appendJSONString(out, text []byte) []byte {
	out = append(out, '"')
	for _, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if i := strings.IndexByte("\"\\\b\f\n\r\t", c); i >= 0 {
			out = append(out, '\\', `"\bfnrt`[i])
		} else {
			out = fmt.Appendf(out, `\u%04X`, c)
		}
	}
	return append(out, '"')
}
