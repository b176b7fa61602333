package source

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

// partition is a column that has one value in all of a file's rows. An empty value is NULL.
type partition struct{ name, value string }

// partitionsOfPath reads the folders of a path that are named as in day=2024-01-02.
func partitionsOfPath(name string) (partitions []partition) {
	for _, p := range parsePartitions(path.Dir(name)) {
		if p.value == "__HIVE_DEFAULT_PARTITION__" || p.value == "NULL" {
			p.value = ""
		}
		partitions = slices.DeleteFunc(partitions, func(outer partition) bool { return strings.EqualFold(outer.name, p.name) })
		partitions = append(partitions, p)
	}
	return partitions
}

func parsePartitions(folders string) (partitions []partition) {
	// This keeps out a folder such as "Results (n=500)".
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.%~", r)
	}
	for folder := range strings.SplitSeq(folders, "/") {
		if name, value, found := strings.Cut(folder, "="); found && name != "" && !strings.ContainsFunc(name, isOdd) {
			partitions = append(partitions, partition{unescape(name), unescape(value)})
		}
	}
	return partitions
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// digestSuffix spells partitions after a digest, for partitionsOfDigest.
func digestSuffix(partitions []partition) (suffix string) {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	for i, p := range partitions {
		separator := "/"
		if i == 0 {
			separator = " "
		}
		suffix += separator + escape(p.name) + "=" + escape(p.value)
	}
	return suffix
}

func partitionsOfDigest(digest string) []partition {
	_, suffix, _ := strings.Cut(digest, " ")
	return parsePartitions(suffix)
}

// constantsOf returns a file's partitions as columns, then the columns of its table that it lacks.
func (in *Input) constantsOf(p *part) (constants []*partColumn) {
	if in.Legacy {
		return nil
	}
	values := slices.Clone(p.partitions)
	for _, field := range p.schema {
		if field.Type != 0 && !p.isPartition(field.Name) && !p.hasColumn(field.Name) {
			values = append(values, partition{name: field.Name})
		}
	}
	for _, v := range values {
		var declared column.Type
		if at := column.Find(p.schema, v.name); at >= 0 {
			declared = p.schema[at].Type
		}
		c := in.newColumn(p, v.name, 0, declared)
		c.constant, c.fits = &v.value, c.fits&^cell.Comma
		if declared == 0 && c.forced == 0 {
			c.fits &= possibleReadings(v.value)
		}
		if declared.IsDecimal() {
			c.scales = anyScale.admit(cmp.Or(v.value, "0"))
		}
		if v.value != "" {
			c.observe(in.witnessOf(c, 0, []byte(number(v.value)), cell.Bare))
		}
		constants = append(constants, c)
	}
	return constants
}

// possibleReadings keeps region=NA from being NULL, and sex=f from being false.
func possibleReadings(value string) cell.Set {
	var p cell.Parser
	if value == "t" || value == "f" || value != "" && p.Fits(1<<cell.Empty, []byte(value), cell.Bare) != 0 {
		return 1 << cell.Text
	}
	return cell.All
}

// number takes the padding off month=01, which in a file would make it text.
func number(value string) string {
	if len(value) == 2 && value[0] == '0' && value[1]-'0' <= 9 {
		return value[1:]
	}
	return value
}

func (p *part) isPartition(name string) bool {
	return slices.ContainsFunc(p.partitions, func(other partition) bool { return strings.EqualFold(other.name, name) })
}

func (p *part) hasColumn(name string) bool {
	return slices.ContainsFunc(p.columns, func(c *partColumn) bool { return strings.EqualFold(label(c.name, 0), name) })
}

// fillConstant makes into a constant column's value, so many times.
func (in *Input) fillConstant(p *part, c *partColumn, rows int, into *column.Vector) error {
	value := *c.constant
	if value == "" {
		into.FillNulls(c.target, rows)
		return nil
	}
	if c.target != column.String {
		value = number(value)
	}
	var one column.Vector
	parser := in.readingParser(c)
	if len(new(cell.Converter).Convert(&parser, c.reading, []byte(value), []cell.Span{{To: uint32(len(value)), Kind: cell.Bare}}, &one)) > 0 {
		return p.named(fmt.Errorf("the partition %q is %s, which is no %s; change %s", c.name, quote(*c.constant), c.target, flagsFor(c.target)))
	}
	into.Gather(&one, make([]int32, rows))
	return nil
}
