package service

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/glimpse/glimpse/query"
)

// Bound is a default clause in parts, which clients set one at a time. Each is in
// the clause's own spelling, or empty.
type Bound struct {
	Error, Confidence, Within string
	// Method holds JOINT and USING.
	Method string
}

var clauseParts = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:SAMPLE )?(?:WITH |AT )?(ERROR(?: WITHIN)?|CONFIDENCE|WITHIN|JOINT|USING)\b`)
})

// ParseBound takes a clause such as WITH ERROR 5% CONFIDENCE 99% apart. WITH may be left out.
func ParseBound(clause string) (b Bound, err error) {
	var words []string
	for _, token := range query.Tokens(clause) {
		words = append(words, strings.ToUpper(clause[token.Start:token.End]))
	}
	clause = strings.ReplaceAll(strings.Join(words, " "), " %", "%")
	if err := checkClause(clause); err != nil {
		return b, err
	}
	values := clauseParts().Split(clause, -1)
	for i, match := range clauseParts().FindAllStringSubmatch(clause, -1) {
		switch keyword, value := match[1], strings.TrimSpace(values[i+1]); keyword {
		case "ERROR", "ERROR WITHIN":
			b.Error = value
		case "CONFIDENCE":
			b.Confidence = value
		case "WITHIN":
			b.Within = value
		default:
			b.Method = strings.TrimSpace(b.Method + " " + strings.TrimSpace(keyword+" "+value))
		}
	}
	return b, nil
}

func checkClause(clause string) error {
	if err := query.CheckClause(clause); err != nil {
		return Faultf(BadValue, "%s", FaultOf(err).Message)
	}
	return nil
}

// Set changes the part named error, confidence or within. An empty value or "off" clears it.
func (b *Bound) Set(part, value string) error {
	value = strings.TrimSpace(value)
	if wait, err := time.ParseDuration(strings.ReplaceAll(value, " ", "")); part == "within" && err == nil && wait > 0 {
		value = strconv.FormatFloat(float64(wait)/float64(time.Millisecond), 'f', -1, 64) + " MILLISECONDS"
	}
	var parsed Bound
	if value != "" && !strings.EqualFold(value, "off") {
		var err error
		if parsed, err = ParseBound(part + " " + value); err != nil {
			return err
		}
	}
	only := Bound{}
	*only.part(part) = *parsed.part(part)
	if only != parsed {
		return Faultf(BadValue, "%q holds more than the %s", value, part)
	}
	*b.part(part) = *parsed.part(part)
	return nil
}

func (b *Bound) part(name string) *string {
	switch name {
	case "error":
		return &b.Error
	case "confidence":
		return &b.Confidence
	}
	return &b.Within
}

// Clause spells the bound. A confidence alone asks for nothing.
func (b Bound) Clause() string {
	if b.Error == "" && b.Within == "" {
		return ""
	}
	var parts []string
	for _, part := range [][2]string{{"WITH ERROR ", b.Error}, {"WITHIN ", b.Within}, {"CONFIDENCE ", b.Confidence}, {"", b.Method}} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	return strings.Join(parts, " ")
}

// A bare clause in a comment does not count: people comment one out to get the exact answer.
var boundComment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)--[ \t]*glimpse:([^\r\n]*)|/\*\+?\s*glimpse:((?s).*?)\*/|/\*\+\s*((?:with\s+error|within|error)\b(?s).*?)\*/`)
})

// ClauseFor returns the clause that a statement's comments ask for, or else the bound's.
func (b Bound) ClauseFor(sql string) (string, error) {
	if !strings.Contains(sql, "--") && !strings.Contains(sql, "/*") {
		return b.Clause(), nil
	}
	from := 0
	for _, token := range append(query.Tokens(sql), query.Token{Start: len(sql)}) {
		if match := boundComment().FindStringSubmatch(sql[from:token.Start]); match != nil {
			clause := strings.TrimSpace(match[1] + match[2] + match[3])
			if strings.EqualFold(clause, "exact") {
				return "", nil
			}
			asked, err := ParseBound(clause)
			if err != nil {
				return "", Faultf(BadSyntax, "in the comment %q: %s", clause, err)
			}
			return asked.Clause(), nil
		}
		from = token.End
	}
	return b.Clause(), nil
}

// ParseFallback reads the name of a policy.
func ParseFallback(name string) (query.Fallback, error) {
	switch fallback := query.Fallback(strings.ToLower(name)); fallback {
	case query.FallbackExact, query.FallbackBest, query.FallbackError:
		return fallback, nil
	}
	return "", Faultf(BadValue, "unknown fallback %q: use exact, best or error", name)
}
