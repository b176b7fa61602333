package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/glimpse/glimpse/blobs/column"
)

const (
	maxWorkers = 1024 // each has buffers of its own
	maxCount   = math.MaxInt32
	// A smaller size is a number whose unit was forgotten.
	minSize = 1000
)

// value is a flag that parses text into a field, and remembers the text for viper.
type value[T any] struct {
	field *T
	kind  string
	text  string
	parse func(string) (T, error)
}

func (v *value[T]) String() string { return v.text }
func (v *value[T]) Type() string   { return v.kind }

func (v *value[T]) Set(text string) error {
	parsed, err := v.parse(strings.TrimSpace(text))
	if err == nil {
		*v.field, v.text = parsed, text
	}
	return err
}

// choice takes one of a few words. The first is the default.
func choice(field *string, words ...string) pflag.Value {
	*field = words[0]
	return &value[string]{field, strings.Join(words, "|"), words[0], func(text string) (string, error) {
		if word := strings.ToLower(text); slices.Contains(words, word) {
			return word, nil
		}
		return "", fmt.Errorf("use %s or %s", strings.Join(words[:len(words)-1], ", "), words[len(words)-1])
	}}
}

func count(field *int, most int) pflag.Value {
	return &value[int]{field: field, kind: "n", parse: func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 || n > most {
			return 0, fmt.Errorf("use a whole number from 0 to %d", most)
		}
		return n, nil
	}}
}

func seed(field **uint64) pflag.Value {
	return &value[*uint64]{field: field, kind: "n", parse: func(text string) (*uint64, error) {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return nil, errors.New("use a whole number from 0 to 2^64-1")
		}
		return &n, nil
	}}
}

func size(field *int64) pflag.Value {
	return &value[int64]{field: field, kind: "size", parse: parseSize}
}

func parseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < minSize || n > math.MaxInt64 {
		return 0, errors.New("use a size of at least 1KB, such as 512MB or 2GiB")
	}
	return int64(n), nil
}

func period(field *time.Duration) pflag.Value {
	return &value[time.Duration]{field: field, kind: "period", parse: parsePeriod}
}

// parsePeriod reads a Go duration, or a number of days (90d) or weeks (2w).
func parsePeriod(text string) (time.Duration, error) {
	hours := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, hours = days+"h", 24
	} else if weeks, ok := strings.CutSuffix(text, "w"); ok {
		text, hours = weeks+"h", 7*24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > math.MaxInt64/hours {
		return 0, errors.New("use a period such as 30m, 12h, 90d or 2w")
	}
	return d * hours, nil
}

// types is the repeatable flag --type.
type types map[string]column.Type

func (t *types) String() string { return "" }
func (t *types) Type() string   { return "column=type" }

func (t *types) Set(text string) error {
	at := strings.LastIndex(text, "=") // a column's name may hold one too
	if at <= 0 {
		return errors.New("use COLUMN=TYPE, such as zip=string")
	}
	parsed, err := column.ParseType(text[at+1:])
	if err == nil {
		t.put(strings.TrimSpace(text[:at]), parsed)
	}
	return err
}

// put replaces the type of a column named in any letter case.
func (t *types) put(name string, to column.Type) {
	maps.DeleteFunc(*t, func(other string, _ column.Type) bool { return strings.EqualFold(name, other) })
	(*t)[name] = to
}
