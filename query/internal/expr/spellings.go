package expr

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// respellings take a string to another of at most a few times its length.
var respellings = map[Op]func(string) string{
	"lower": strings.ToLower, "upper": strings.ToUpper, "initcap": capitalize, "reverse": reverse,
	"md5":           func(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) },
	"sha1":          func(text string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(text))) },
	"sha256":        func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) },
	"url_encode":    func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") },
	"url_decode":    decodeURL,
	"quote_ident":   quoteName,
	"quote_literal": func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" },
}

func reverse(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

func capitalize(text string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		change := unicode.ToUpper
		if inWord {
			change = unicode.ToLower
		}
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
		return change(r)
	}, text)
}

// decodeURL leaves text as it is if its escapes are faulty.
func decodeURL(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil && utf8.ValidString(decoded) {
		return decoded
	}
	return text
}

// quoteName also quotes capitals, which PostgreSQL's clients expect.
func quoteName(name string) string {
	if quoted := sql.QuoteName(name); quoted != name || name == strings.ToLower(name) {
		return quoted
	}
	return `"` + name + `"`
}

// translate replaces each character of a list by the one at its place in another, or by none.
func translate(args []column.Value) column.Value {
	from, to := []rune(args[1].Text), []rune(args[2].Text)
	return textValue(strings.Map(func(r rune) rune {
		switch i := slices.Index(from, r); {
		case i < 0:
			return r
		case i < len(to):
			return to[i]
		}
		return -1
	}, args[0].Text))
}

func bindHex(op Op, args []*Node) (*Node, error) {
	if args[0].Type == column.Int {
		return build(op, column.String, args...), nil
	}
	return bindSignature(op, args)
}

func hex(args []column.Value) column.Value {
	if args[0].Type == column.Int {
		return textValue(fmt.Sprintf("%X", uint64(args[0].Int)))
	}
	return textValue(fmt.Sprintf("%X", args[0].Text))
}
