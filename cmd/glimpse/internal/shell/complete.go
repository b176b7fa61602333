package shell

import (
	"slices"
	"strings"
	"unicode"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
	"github.com/glimpse/glimpse/query/expression"
)

// complete offers endings for the word before the cursor, which counts runes.
func complete(manifest *catalog.Manifest, pending, line string, cursor int) (head string, words []string, tail string) {
	before, tail := string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
	head = strings.TrimRightFunc(before, inWord)
	if strings.Count(before, `"`)%2 == 1 {
		head = before[:strings.LastIndex(before, `"`)]
	}
	if strings.TrimSpace(head) == `\` {
		head = strings.TrimSuffix(head, `\`)
	}
	typed := before[len(head):]
	if typed == "" && strings.TrimSpace(before) == "" {
		return before, []string{" "}, tail // the indentation of pasted SQL
	}

	var previous string
	if words := strings.Fields(strings.ToLower(pending + head)); len(words) > 0 {
		previous = words[len(words)-1]
	}
	var names, keywords []string
	switch {
	case strings.HasPrefix(typed, `\`):
		for _, entry := range manual {
			names = append(names, strings.Fields(entry[0])[0])
		}
	case previous == `\format`:
		names = formats
	case slices.Contains([]string{"from", "join", "table", `\d`}, previous):
		for _, table := range manifest.Tables {
			names = append(names, quote(table.Name))
		}
	default:
		if previous != "" {
			names = columnsOf(manifest, pending+line)
		}
		for _, word := range append(query.Words(), "SET") {
			keywords = append(keywords, inCaseOf(typed, word))
		}
	}
	if words = starting(names, typed); typed == "" && len(words) == 0 || typed != "" && typed[0] != '"' {
		words = append(words, starting(keywords, typed)...)
	}
	if len(words) > 1 {
		// The editor replaces the word by what all candidates share, so they must share what was typed.
		for i, word := range words {
			if !strings.HasPrefix(word, `"`) && !strings.HasPrefix(typed, `"`) {
				words[i] = typed + string([]rune(word)[len([]rune(typed)):])
			}
		}
	}
	slices.Sort(words)
	return head, slices.Compact(words), tail
}

// columnsOf returns the columns of the tables that the SQL mentions, or else of all tables.
func columnsOf(manifest *catalog.Manifest, sql string) (names []string) {
	tokens := query.Tokens(sql)
	if strings.Count(sql, `"`)%2 == 1 { // the name being typed must not swallow the rest
		tokens = query.Tokens(strings.ReplaceAll(sql, `"`, " "))
	}
	tables := slices.DeleteFunc(slices.Clone(manifest.Tables), func(t *catalog.Table) bool {
		return !slices.ContainsFunc(tokens, func(token query.Token) bool { return strings.EqualFold(token.Text, t.Name) })
	})
	if len(tables) == 0 {
		tables = manifest.Tables
	}
	for _, table := range tables {
		for _, field := range table.Columns {
			names = append(names, quote(field.Name))
		}
	}
	return names
}

func starting(candidates []string, typed string) (matches []string) {
	prefix := strings.ToLower(strings.TrimPrefix(typed, `"`))
	for _, word := range candidates {
		if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(word, `"`)), prefix) && screen.Clean(word) == word {
			matches = append(matches, word)
		}
	}
	return matches
}

func inCaseOf(typed, word string) string {
	if typed != "" && typed == strings.ToLower(typed) {
		return strings.ToLower(word)
	}
	return strings.ToUpper(word)
}

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// quote leaves a name bare only where SQL then reads it as that name.
func quote(name string) string {
	bare, err := expression.Compile("("+name+")", []column.Field{{Name: name, Type: column.Int}})
	if err == nil && len(bare.Columns()) == 1 && strings.TrimFunc(name, inWord) == "" {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
