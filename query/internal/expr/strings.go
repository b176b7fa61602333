package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/glimpse/glimpse/blobs/column"
)

// maxTextBytes bounds what one call adds to a string.
const maxTextBytes = 1 << 16

var errTextTooLong = fmt.Errorf("a string would grow by more than %d bytes: use a smaller count or a shorter replacement", maxTextBytes)

// pure adapts a function that keeps no state and cannot fail.
func pure(f func(args []column.Value) column.Value) scalarFunc {
	return func(_ *step, args []column.Value) (column.Value, error) { return f(args), nil }
}

func defineStrings() {
	const text, integer, boolean = column.String, column.Int, column.Bool
	for op, f := range respellings {
		functions[op] = &function{params: takes(text), result: text,
			scalar: pure(func(a []column.Value) column.Value { return textValue(f(a[0].Text)) })}
	}
	for op, f := range map[Op]func(string) int{
		"length": utf8.RuneCountInString, "strlen": func(s string) int { return len(s) }, "ascii": firstRune,
		"bit_length": func(s string) int { return 8 * len(s) }, "unicode": func(s string) int { return firstRune(s) - int(bit(s == "")) },
	} {
		functions[op] = &function{params: takes(text), result: integer,
			scalar: pure(func(a []column.Value) column.Value { return intValue(int64(f(a[0].Text))) })}
	}
	for op, f := range map[Op]func(string, string) bool{"contains": strings.Contains, "starts_with": strings.HasPrefix, "ends_with": strings.HasSuffix} {
		functions[op] = &function{params: takes(text, text), result: boolean,
			scalar: pure(func(a []column.Value) column.Value { return boolValue(f(a[0].Text, a[1].Text)) })}
	}
	for _, op := range []Op{"trim", "ltrim", "rtrim"} {
		functions[op] = &function{params: takes(text, text), optional: 1, result: text, scalar: trim}
	}
	define(map[Op]*function{
		Concatenate:  {params: takes(printed, printed), result: text, scalar: concat},
		"concat":     {params: takes(printed), variadic: true, result: text, scalar: concat, seesNulls: true},
		"concat_ws":  {params: takes(printed, printed), variadic: true, result: text, scalar: concatWith, seesNulls: true},
		"substring":  {params: takes(text, integer, integer), optional: 1, result: text, bind: bindSubstring, scalar: pure(substring)},
		"left":       {params: takes(text, integer), result: text, scalar: pure(left)},
		"right":      {params: takes(text, integer), result: text, scalar: pure(right)},
		"strpos":     {params: takes(text, text), result: integer, scalar: pure(strpos)},
		"split_part": {params: takes(text, text, integer), result: text, scalar: pure(splitPart)},
		"replace":    {params: takes(text, text, text), result: text, scalar: replace},
		"translate":  {params: takes(text, text, text), result: text, scalar: pure(translate)},
		"hex":        {params: takes(text), result: text, bind: bindHex, scalar: pure(hex)},
		"chr":        {params: takes(integer), result: text, scalar: character},
		"repeat":     {params: takes(text, integer), result: text, scalar: repeat},
		"lpad":       {params: takes(text, integer, text), optional: 1, result: text, scalar: pad},
		"rpad":       {params: takes(text, integer, text), optional: 1, result: text, scalar: pad},

		Like:                {params: takes(text, text, text), optional: 1, result: boolean, kernel: matchLike},
		ILike:               {params: takes(text, text, text), optional: 1, result: boolean, scalar: like},
		"regexp_matches":    {params: takes(text, text, text), optional: 1, result: boolean, bind: bindRegexp, scalar: regexpMatches},
		"regexp_full_match": {params: takes(text, text, text), optional: 1, result: boolean, bind: bindRegexp, scalar: regexpMatches},
		"regexp_extract":    {params: takes(text, text, integer, text), optional: 2, result: text, bind: bindRegexp, scalar: regexpExtract},
		firstGroup:          {params: takes(text, text, text), optional: 1, result: text, scalar: regexpFirstGroup, makesNulls: true, internal: true},
		"regexp_replace":    {params: takes(text, text, text, text), optional: 1, result: text, bind: bindRegexp, scalar: regexpReplace},
	})
}

func character(_ *step, args []column.Value) (column.Value, error) {
	code := args[0].Int
	if code != int64(rune(code)) || !utf8.ValidRune(rune(code)) {
		return column.Value{}, fmt.Errorf("chr: there is no character %d", code)
	}
	return textValue(string(rune(code))), nil
}

func firstRune(text string) int {
	for _, r := range text {
		return int(r)
	}
	return 0
}

func trim(s *step, args []column.Value) (column.Value, error) {
	text := args[0].Text
	unwanted := func(r rune) bool {
		if len(args) > 1 {
			return strings.ContainsRune(args[1].Text, r)
		}
		return unicode.Is(unicode.Zs, r)
	}
	if s.node.Op != "rtrim" {
		text = strings.TrimLeftFunc(text, unwanted)
	}
	if s.node.Op != "ltrim" {
		text = strings.TrimRightFunc(text, unwanted)
	}
	return textValue(text), nil
}

func concat(s *step, args []column.Value) (column.Value, error) { return s.work.join(args, ""), nil }

func concatWith(s *step, args []column.Value) (column.Value, error) {
	if args[0].Null {
		return args[0], nil
	}
	return s.work.join(args[1:], args[0].Text), nil
}

func (w *workspace) join(parts []column.Value, separator string) column.Value {
	size := 0
	for _, part := range parts {
		size += len(separator) + len(part.Text)
	}
	if !w.allows(size) {
		return column.Value{}
	}
	joined, before := slices.Grow(w.buffer[:0], size), ""
	for _, part := range parts {
		if !part.Null {
			joined, before = append(append(joined, before...), part.Text...), separator
		}
	}
	return w.built(joined)
}

// runeOffset returns where character n, counted from 0, starts, held within the text.
func runeOffset(text string, n int64) int {
	for at := range text {
		if n <= 0 {
			return at
		}
		n--
	}
	return len(text)
}

func runeCount(text string) int64 { return int64(utf8.RuneCountInString(text)) }

// clampCount keeps sums of counts from overflowing.
func clampCount(n int64) int64 { return max(-1<<40, min(n, 1<<40)) }

// bindSubstring also takes PostgreSQL's substring(text FROM pattern), which gives
// the pattern's first group or its whole match, and NULL for none.
func bindSubstring(op Op, args []*Node) (*Node, error) {
	pattern := args[1]
	if _, isNumber := parseInt(strings.TrimSpace(pattern.Value.Text)); len(args) > 2 || pattern.Op != Constant || pattern.Type != column.String || isNumber {
		return bindSignature(op, args)
	}
	return bindRegexp(firstGroup, args)
}

func substring(args []column.Value) column.Value {
	text, start, length := args[0].Text, clampCount(args[1].Int), int64(1<<42)
	if len(args) > 2 {
		length = clampCount(args[2].Int)
	}
	if start < 0 {
		start += runeCount(text) + 1
	}
	from, to := start-1, start-1+length
	return textValue(text[runeOffset(text, min(from, to)):runeOffset(text, max(from, to))])
}

func left(args []column.Value) column.Value {
	text, n := args[0].Text, args[1].Int
	if n < 0 {
		n += runeCount(text)
	}
	return textValue(text[:runeOffset(text, n)])
}

func right(args []column.Value) column.Value {
	text, skip := args[0].Text, -clampCount(args[1].Int)
	if skip <= 0 {
		skip += runeCount(text)
	}
	return textValue(text[runeOffset(text, skip):])
}

func strpos(args []column.Value) column.Value {
	before, _, found := strings.Cut(args[0].Text, args[1].Text)
	if !found {
		return intValue(0)
	}
	return intValue(runeCount(before) + 1)
}

func splitPart(args []column.Value) column.Value {
	text, separator, n := args[0].Text, args[1].Text, args[2].Int
	if n < 0 && separator == "" {
		n += runeCount(text) + 1
	} else if n < 0 {
		n += int64(strings.Count(text, separator)) + 2
	}
	for part := range strings.SplitSeq(text, separator) {
		if n--; n == 0 {
			return textValue(part)
		}
	}
	return textValue("")
}

func replace(_ *step, args []column.Value) (column.Value, error) {
	text, from, to := args[0].Text, args[1].Text, args[2].Text
	if from == "" {
		return args[0], nil
	}
	if growth := len(to) - len(from); growth > 0 && int64(growth)*int64(strings.Count(text, from)) > maxTextBytes {
		return column.Value{}, errTextTooLong
	}
	return textValue(strings.ReplaceAll(text, from, to)), nil
}

func repeat(_ *step, args []column.Value) (column.Value, error) {
	count := max(0, min(args[1].Int, maxTextBytes+1))
	if (count-1)*int64(len(args[0].Text)) >= maxTextBytes {
		return column.Value{}, errTextTooLong
	}
	return textValue(strings.Repeat(args[0].Text, int(count))), nil
}

func pad(s *step, args []column.Value) (column.Value, error) {
	text, filler := args[0].Text, " "
	if len(args) > 2 {
		filler = args[2].Text
	}
	missing := max(args[1].Int, 0) - runeCount(text)
	switch {
	case missing <= 0:
		return textValue(text[:runeOffset(text, args[1].Int)]), nil
	case missing > maxTextBytes:
		return column.Value{}, errTextTooLong
	case filler == "":
		return column.Value{}, errors.New("cannot pad with an empty string")
	}
	padding := strings.Repeat(filler, int(missing/runeCount(filler))+1)
	padding = padding[:runeOffset(padding, missing)]
	if s.node.Op == "lpad" {
		return textValue(padding + text), nil
	}
	return textValue(text + padding), nil
}
