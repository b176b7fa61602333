package sql

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Error is a fault at a place in a statement.
type Error struct {
	Span
	Message string
	Text    string // the statement; Locate sets it
}

// Errorf returns an *Error.
func Errorf(at Span, format string, args ...any) error {
	return &Error{Span: at, Message: fmt.Sprintf(format, args...)}
}

// Locate tells an *Error in err's chain which text its span refers to.
func Locate(err error, text string) error {
	if located, ok := errors.AsType[*Error](err); ok && located.Text == "" {
		located.Text = text
	}
	return err
}

// Characters shown on either side of an error's start.
const contextRunes = 50

// Error returns the message and, once Text is set, the line with a caret under it.
func (e *Error) Error() string {
	message := printable(e.Message)
	if e.Text == "" || e.Start < 0 || e.Start > len(e.Text) {
		return message
	}
	before := e.Text[strings.LastIndexAny(e.Text[:e.Start], "\r\n")+1 : e.Start]
	before = strings.TrimPrefix(before, string(byteOrderMark))
	after := e.Text[e.Start:]
	if end := strings.IndexAny(after, "\r\n"); end >= 0 {
		after = after[:end]
	}
	line, position := strings.Count(e.Text[:e.Start], "\n")+1, utf8.RuneCountInString(before)+1
	if position > contextRunes+1 {
		before = "..." + before[len(firstRunes(before, position-1-contextRunes)):]
	}
	shown := firstRunes(after, contextRunes)
	marked := shown[:min(max(e.End-e.Start, 0), len(shown))]
	if len(shown) < len(after) {
		shown += "..."
	}
	before = printable(before)
	return fmt.Sprintf("%s (line %d, column %d)\n  %s%s\n  %s%s", message, line, position, before, printable(shown),
		strings.Repeat(" ", cells(before)), strings.Repeat("^", max(1, cells(printable(marked)))))
}

func firstRunes(text string, count int) string {
	for at := range text {
		if count == 0 {
			return text[:at]
		}
		count--
	}
	return text
}

// printable replaces whatever a terminal might act on.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r):
			return utf8.RuneError
		}
		return r
	}, text)
}

// cells returns how many columns of a terminal the text takes.
func cells(text string) int {
	total := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		default:
			total++
		}
	}
	return total
}

func quoteClipped(text string) string {
	if shown := firstRunes(text, contextRunes); len(shown) < len(text) {
		text = shown + "..."
	}
	return strconv.Quote(text)
}

// Suggest returns `; did you mean "x"?` for the candidate nearest to a
// misspelt name, or "" if none is near.
func Suggest(name string, candidates []string) string {
	const longest = 128 // the distance is quadratic
	typed := []rune(strings.ToLower(name))
	if len(typed) > longest {
		return ""
	}
	best, limit := "", min(max(1, (len(typed)+1)/3), 3)
	for _, candidate := range candidates {
		other := []rune(strings.ToLower(candidate))
		if len(other) > len(typed)+limit {
			continue
		}
		if d := editDistance(typed, other); d <= limit && d < max(len(typed), len(other)) {
			best, limit = candidate, d-1
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			replace := last[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
