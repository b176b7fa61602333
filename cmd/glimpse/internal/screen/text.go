package screen

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// Unsafe reports whether a character can move the cursor, send the terminal a
// command or reorder the text around it.
func Unsafe(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Clean spells unsafe characters and invalid bytes as escapes, giving one line.
func Clean(text string) string { return escape(text, "") }

// CleanLines is Clean for a message of several lines.
func CleanLines(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	if !strings.ContainsFunc(text, Unsafe) && utf8.ValidString(text) {
		return text
	}
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case Unsafe(r) && !strings.ContainsRune(keep, r):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

// A password may hold @, / and spaces unescaped, so the match takes too much rather than too little.
var passwords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(://[^:/\s]*:)(?:\S*|.*?)(@)|([?&]password=)[^&\s"]*`)
})

// Redact hides the passwords of the addresses in a message.
func Redact(message string) string {
	if !strings.Contains(message, "://") {
		return message
	}
	return passwords().ReplaceAllString(message, "${1}${3}***${2}")
}

// Width returns the number of terminal columns that clean text takes.
func Width(text string) int {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return runewidth.StringWidth(text)
		}
	}
	return len(text)
}

// Fit shortens clean text to a width, ending it in an ellipsis.
func Fit(text string, width int) string {
	if Width(text) <= width {
		return text
	}
	return runewidth.Truncate(text, width, "…")
}

// PadRight fills text to a width with spaces after it.
func PadRight(text string, width int) string { return text + padding(text, width) }

// PadLeft fills text to a width with spaces before it.
func PadLeft(text string, width int) string { return padding(text, width) + text }

func padding(text string, width int) string { return strings.Repeat(" ", max(width-Width(text), 0)) }
