package expr

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/glimpse/glimpse/blobs/column"
)

// likePattern is the runs of a pattern between its percent signs.
type likePattern struct{ runs []likeRun }

// likeRun is the literal pieces between underscores.
type likeRun []string

func compileLike(pattern, escape string) (*likePattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, errors.New("ESCAPE takes one character")
	}
	var p likePattern
	var run likeRun
	var piece []byte
	for escaped := false; pattern != ""; {
		_, size := utf8.DecodeRuneInString(pattern)
		character := pattern[:size]
		switch pattern = pattern[size:]; {
		case !escaped && character == escape && pattern == "":
			return nil, errors.New("a LIKE pattern cannot end with its escape character")
		case !escaped && character == escape:
			escaped = true
		case escaped || character != "%" && character != "_":
			piece, escaped = append(piece, character...), false
		default:
			if run, piece = append(run, string(piece)), piece[:0]; character == "%" {
				p.runs, run = append(p.runs, run), nil
			}
		}
	}
	p.runs = append(p.runs, append(run, string(piece)))
	return &p, nil
}

func (r likeRun) cutPrefix(text string) (rest string, ok bool) {
	for i, piece := range r {
		if i > 0 {
			_, size := utf8.DecodeRuneInString(text)
			if text = text[size:]; size == 0 {
				return "", false
			}
		}
		if text, ok = strings.CutPrefix(text, piece); !ok {
			return "", false
		}
	}
	return text, true
}

func (r likeRun) isSuffix(text string) (ok bool) {
	for i := len(r) - 1; ; i-- {
		if text, ok = strings.CutSuffix(text, r[i]); !ok || i == 0 {
			return ok
		}
		_, size := utf8.DecodeLastRuneInString(text)
		if text = text[:len(text)-size]; size == 0 {
			return false
		}
	}
}

// cutFirst returns what follows the run's first occurrence.
func (r likeRun) cutFirst(text string) (rest string, ok bool) {
	for {
		at := strings.Index(text, r[0])
		if at < 0 {
			return "", false
		}
		if rest, ok = r.cutPrefix(text[at:]); ok || at == len(text) {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(text[at:])
		text = text[at+size:]
	}
}

// matches never backtracks: the earliest place of each run leaves most room for the rest.
func (p *likePattern) matches(text string) bool {
	text, ok := p.runs[0].cutPrefix(text)
	last := len(p.runs) - 1
	if last == 0 {
		return ok && text == ""
	}
	for i := 1; ok && i < last; i++ {
		text, ok = p.runs[i].cutFirst(text)
	}
	return ok && p.runs[last].isSuffix(text)
}

// optionalText returns an argument that may have been left out.
func optionalText(args []column.Value, i int) string {
	if i < len(args) {
		return args[i].Text
	}
	return ""
}

// matchLike spares the usual LIKE, with a constant pattern, the boxing of each row.
func matchLike(s *step) (err error) {
	text, pattern, t := s.in[0], s.node.Args[1], s.texts()
	if pattern.Op != Constant || len(s.in) > 2 {
		return s.eachRow(like)
	}
	if t.like == nil {
		if t.like, err = compileLike(pattern.Value.Text, ""); err != nil {
			return err
		}
	}
	out, runs := s.out.Bools, t.like.runs
	if len(runs) == 2 && len(runs[0]) == 1 && slices.Equal(runs[1], likeRun{""}) {
		for i := range out {
			out[i] = bit(strings.HasPrefix(text.Dict.At(text.Codes[i&text.mask]), runs[0][0]))
		}
		return nil
	}
	for i := range out {
		out[i] = bit(t.like.matches(text.Dict.At(text.Codes[i&text.mask])))
	}
	return nil
}

func like(s *step, args []column.Value) (_ column.Value, err error) {
	fold := func(text string) string {
		if s.node.Op == ILike {
			return strings.ToLower(text)
		}
		return text
	}
	t, pattern, escape := s.text, args[1].Text, optionalText(args, 2)
	if t.like == nil || t.pattern != pattern || t.options != escape {
		t.pattern, t.options = pattern, escape
		if t.like, err = compileLike(fold(pattern), fold(escape)); err != nil {
			return column.Value{}, err
		}
	}
	return boolValue(t.like.matches(fold(args[0].Text))), nil
}
