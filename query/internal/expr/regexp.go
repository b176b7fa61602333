package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// bindRegexp reports a faulty constant pattern before any row is read.
func bindRegexp(op Op, args []*Node) (*Node, error) {
	n, err := bindSignature(op, args)
	if err != nil || args[1].Op != Constant {
		return n, err
	}
	options := ""
	if last := len(functions[op].params) - 1; last < len(args) {
		if options = args[last].Value.Text; args[last].Op != Constant {
			return n, nil
		}
	}
	_, err = compileRegexp(op, args[1].Value.Text, options)
	return n, err
}

func compileRegexp(op Op, pattern, options string) (*regexp.Regexp, error) {
	flags := ""
	for _, option := range options {
		switch {
		case option == 'i' || option == 's':
			flags += "(?" + string(option) + ")"
		case option == 'c':
			flags += "(?-i)"
		case option == 'm' || option == 'n' || option == 'p':
			flags += "(?-s)"
		case option == 'l':
			pattern = regexp.QuoteMeta(pattern)
		case option != 'g' || op != "regexp_replace":
			return nil, fmt.Errorf("%s has no option %q: use c, i, l or s, and g to replace every match", op, option)
		}
	}
	compiled, err := regexp.Compile(flags + pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %.200q", op, err.Error())
	}
	if op == "regexp_full_match" {
		compiled.Longest()
	}
	return compiled, nil
}

func (s *step) regexp(args []column.Value) (_ *regexp.Regexp, err error) {
	t, pattern, options := s.text, args[1].Text, optionalText(args, len(s.fn.params)-1)
	if t.regexp == nil || t.pattern != pattern || t.options != options {
		t.pattern, t.options = pattern, options
		t.regexp, err = compileRegexp(s.node.Op, pattern, options)
	}
	return t.regexp, err
}

func regexpMatches(s *step, args []column.Value) (column.Value, error) {
	re, err := s.regexp(args)
	if err != nil {
		return column.Value{}, err
	}
	if s.node.Op == "regexp_matches" {
		return boolValue(re.MatchString(args[0].Text)), nil
	}
	match := re.FindStringIndex(args[0].Text)
	return boolValue(match != nil && match[1]-match[0] == len(args[0].Text)), nil
}

// group returns what a group of a match holds, or "" if there is none.
func group(text string, match []int, n int64) string {
	if n >= int64(len(match)/2) || match[2*n] < 0 {
		return ""
	}
	return text[match[2*n]:match[2*n+1]]
}

func regexpExtract(s *step, args []column.Value) (column.Value, error) {
	re, err := s.regexp(args)
	if err != nil {
		return column.Value{}, err
	}
	n := int64(0)
	if len(args) > 2 {
		n = args[2].Int
	}
	if n < 0 || n > 9 {
		return column.Value{}, errors.New("regexp_extract takes a group from 0 to 9")
	}
	return textValue(group(args[0].Text, re.FindStringSubmatchIndex(args[0].Text), n)), nil
}

const firstGroup Op = "substring from"

func regexpFirstGroup(s *step, args []column.Value) (column.Value, error) {
	re, err := s.regexp(args)
	if err != nil {
		return column.Value{}, err
	}
	match, n := re.FindStringSubmatchIndex(args[0].Text), int64(min(1, re.NumSubexp()))
	return column.Value{Type: column.String, Text: group(args[0].Text, match, n), Null: match == nil || match[2*n] < 0}, nil
}

func regexpReplace(s *step, args []column.Value) (column.Value, error) {
	re, err := s.regexp(args)
	if err != nil {
		return column.Value{}, err
	}
	text, template, count := args[0].Text, args[2].Text, 1
	if strings.Contains(s.text.options, "g") {
		count = -1
	}
	// All the matches are listed at once, and each byte may start one.
	if count < 0 && !s.work.allows(len(text)*(40+16*re.NumSubexp())) {
		return column.Value{}, nil
	}
	out, done := s.work.buffer[:0], 0
	for _, match := range re.FindAllStringSubmatchIndex(text, count) {
		out, done = append(out, text[done:match[0]]...), match[1]
		for i := 0; i < len(template); i++ {
			switch escaped := template[i] == '\\' && i+1 < len(template); {
			case escaped && '0' <= template[i+1] && template[i+1] <= '9':
				i++
				out = append(out, group(text, match, int64(template[i]-'0'))...)
			case escaped && template[i+1] == '\\':
				i++
				fallthrough
			default:
				out = append(out, template[i])
			}
			if len(out) > len(text)+maxTextBytes {
				return column.Value{}, errTextTooLong
			}
		}
	}
	return s.work.built(append(out, text[done:]...)), nil
}
