package sql

import (
	"slices"
	"strings"
)

// class says where a keyword may stand as a name without quotes.
type class uint8

const (
	free     class = iota // anywhere
	noAlias               // anywhere but as an alias without AS
	reserved              // only after AS or a dot
)

type keyword struct {
	word  string
	class class
}

const longestKeyword = len("current_timestamp")

var keywords = func() map[string]keyword {
	all := map[string]keyword{}
	for class, words := range [...]string{
		free: `absolute analyze at bernoulli bernstein bootstrap both by chernoff collate columns compute confidence date
			error escape exclude exists explain extract filter first glob hoeffding interval joint last leading milliseconds nulls
			percent repeatable sample seconds serfling statistics system table timestamp to trailing try_cast unknown within`,
		noAlias: `anti asof cross except fetch for full inner intersect into isnull left natural notnull offset outer over
			pivot positional qualify right semi similar unpivot window`,
		reserved: `all and as asc between case cast current_date current_timestamp desc distinct else end false from
			group having ilike in is join like limit not null on or order select tablesample then true union
			using when where with`,
	} {
		addKeywords(all, words, class)
	}
	return all
}()

func addKeywords(to map[string]keyword, words string, c int) {
	for word := range strings.FieldsSeq(words) {
		to[word] = keyword{word, class(c)}
	}
}

func findKeyword(word string) keyword {
	if len(word) > longestKeyword {
		return keyword{}
	}
	var lower [longestKeyword]byte
	for i := range len(word) {
		lower[i] = word[i]
		if 'A' <= word[i] && word[i] <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return keywords[string(lower[:len(word)])]
}

// Keywords returns the words of the grammar, sorted and in upper case.
func Keywords() []string {
	words := make([]string, 0, len(keywords))
	for word := range keywords {
		words = append(words, strings.ToUpper(word))
	}
	slices.Sort(words)
	return words
}

// QuoteName spells a name so that it parses as one, quoting only where needed.
func QuoteName(name string) string {
	if name != "" && !isDigit(name[0]) && wordEnd(name, 0) == len(name) && findKeyword(name).class != reserved {
		return name
	}
	return quote(name, `"`)
}

func quote(text, mark string) string {
	return mark + strings.ReplaceAll(text, mark, mark+mark) + mark
}
