package builder

import (
	"cmp"
	"maps"
	"reflect"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source"
	"github.com/glimpse/glimpse/catalog"
)

// reading returns the inherited way to read sources, with what the options change.
func (o *Options) reading(inherited catalog.Reading) catalog.Reading {
	r := catalog.Reading{
		Format: cmp.Or(o.Format, inherited.Format), Delimiter: cmp.Or(o.Delimiter, inherited.Delimiter), Header: cmp.Or(o.Header, inherited.Header),
		Encoding: cmp.Or(o.Encoding, inherited.Encoding), DateFormat: cmp.Or(o.DateFormat, inherited.DateFormat),
		Quote: cmp.Or(o.Quote, inherited.Quote), Escape: cmp.Or(o.Escape, inherited.Escape),
		Null: cmp.Or(o.Null, inherited.Null), DecimalMark: cmp.Or(o.DecimalMark, inherited.DecimalMark),
		SkipBadRows: cmp.Or(o.SkipBadRows, inherited.SkipBadRows), Types: inherited.Types, Learned: inherited.Learned, Revision: inherited.Revision,
	}
	if len(o.Types) > 0 {
		r.Types = map[string]column.Type{}
		maps.Copy(r.Types, inherited.Types)
		for name := range o.Types {
			maps.DeleteFunc(r.Types, func(old string, _ column.Type) bool { return strings.EqualFold(old, name) })
		}
		maps.Copy(r.Types, o.Types)
	}
	return r
}

// checkReading refuses options for reading that no source could meet.
func (o *Options) checkReading() error {
	options := sourceOptions(o.reading(catalog.Reading{}), nil)
	return options.Check()
}

func sourceOptions(r catalog.Reading, prior []column.Field) source.Options {
	return source.Options{
		Format: r.Format, Delimiter: r.Delimiter, Header: r.Header, Encoding: r.Encoding, DateFormat: r.DateFormat,
		Quote: r.Quote, Escape: r.Escape, Null: r.Null, DecimalMark: r.DecimalMark,
		Types: r.Types, SkipBadRows: r.SkipBadRows, Prior: prior, Learned: r.Learned, Legacy: r.Revision == 0,
	}
}

// sameReading reports whether the user asked for the same reading both times.
func sameReading(a, b catalog.Reading) bool {
	a.Learned, b.Learned = nil, nil
	return reflect.DeepEqual(a, b)
}
