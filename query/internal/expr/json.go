package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/glimpse/glimpse/blobs/column"
)

// JSON is text. Each function parses it and follows a path into it.
const (
	jsonExtract       Op = "json_extract"
	jsonExtractString Op = "json_extract_string"
)

// jsonBytesPerByte is about the most memory that parsing takes for a byte of text.
const jsonBytesPerByte = 64

func defineJSON() {
	const text = column.String
	for op, f := range map[Op]struct {
		result   column.Type
		optional int
		of       func(*workspace, *fastjson.Value) column.Value
	}{
		jsonExtract:         {text, 0, (*workspace).jsonText},
		jsonExtractString:   {text, 0, (*workspace).jsonString},
		"json_array_length": {column.Int, 1, jsonArrayLength},
		"json_type":         {text, 1, jsonType},
	} {
		functions[op] = &function{params: takes(text, text), optional: f.optional, result: f.result, bind: bindJSON, scalar: atPath(f.of), makesNulls: true}
	}
	functions["json_valid"] = &function{params: takes(text), result: column.Bool,
		scalar: pure(func(a []column.Value) column.Value { return boolValue(validJSON(a[0].Text)) })}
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

// follow returns nil where the step leads nowhere.
func (p pathStep) follow(v *fastjson.Value) *fastjson.Value {
	if items := v.GetArray(); p.isPlace && -len(items) <= p.place && p.place < len(items) {
		return items[(p.place+len(items))%len(items)]
	}
	if object := v.GetObject(); p.isKey && object != nil {
		return object.Get(p.key)
	}
	return nil
}

func validJSON(text string) bool {
	var parser fastjson.Parser // unlike Validate, it limits the depth
	_, err := parser.Parse(text)
	return err == nil && fastjson.Validate(text) == nil
}

// atPath makes a function of the value at a path, which gives NULL where there is none.
func atPath(of func(*workspace, *fastjson.Value) column.Value) scalarFunc {
	return func(s *step, args []column.Value) (_ column.Value, err error) {
		t, path := s.text, optionalText(args, 1)
		if t.pattern != path {
			if t.path, err = parsePath(path); err != nil {
				return column.Value{}, err
			}
			t.pattern = strings.Clone(path)
		}
		if !s.work.allows(jsonBytesPerByte * len(args[0].Text)) {
			return column.Value{}, nil
		}
		v, err := s.work.json.Parse(args[0].Text)
		if err != nil {
			return column.Value{}, fmt.Errorf("%.60q is not JSON: guard it with json_valid", args[0].Text)
		}
		for _, step := range t.path {
			if v = step.follow(v); v == nil {
				return column.Value{Null: true}, nil
			}
		}
		return of(s.work, v), nil
	}
}

func jsonArrayLength(_ *workspace, v *fastjson.Value) column.Value {
	return intValue(int64(len(v.GetArray())))
}

// jsonType gives DuckDB's names.
func jsonType(_ *workspace, v *fastjson.Value) column.Value {
	switch v.Type() {
	case fastjson.TypeString:
		return textValue("VARCHAR")
	case fastjson.TypeTrue, fastjson.TypeFalse:
		return textValue("BOOLEAN")
	case fastjson.TypeNumber:
		if _, err := v.Uint64(); err == nil {
			return textValue("UBIGINT")
		} else if _, err := v.Int64(); err == nil {
			return textValue("BIGINT")
		}
		return textValue("DOUBLE")
	}
	return textValue(strings.ToUpper(v.Type().String()))
}

func (w *workspace) jsonText(v *fastjson.Value) column.Value {
	return w.built(appendJSON(w.buffer[:0], v))
}

// jsonString gives a string without its quotes, and NULL for null.
func (w *workspace) jsonString(v *fastjson.Value) column.Value {
	switch v.Type() {
	case fastjson.TypeNull:
		return column.Value{Null: true}
	case fastjson.TypeString:
		return w.built(append(w.buffer[:0], v.GetStringBytes()...))
	}
	return w.jsonText(v)
}

// appendJSON gives equal values one spelling, which the library's own writer does not.
func appendJSON(out []byte, v *fastjson.Value) []byte {
	switch v.Type() {
	case fastjson.TypeString:
		return appendJSONString(out, v.GetStringBytes())
	case fastjson.TypeArray:
		out = append(out, '[')
		for i, item := range v.GetArray() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	case fastjson.TypeObject:
		out = append(out, '{')
		start := len(out)
		v.GetObject().Visit(func(key []byte, item *fastjson.Value) {
			if len(out) > start {
				out = append(out, ',')
			}
			out = appendJSON(append(appendJSONString(out, key), ':'), item)
		})
		return append(out, '}')
	}
	start := len(out)
	out = v.MarshalTo(out)
	if written := string(out[start:]); v.Type() == fastjson.TypeNumber && strings.ContainsAny(written, ".eE") {
		if x, err := strconv.ParseFloat(written, 64); err == nil {
			return appendJSONFloat(out[:start], x)
		}
	}
	return out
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
