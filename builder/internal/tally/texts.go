package tally

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

const (
	// The strata after so many share one set of figures.
	mostTextStrata = 1 << 12
	// A least or greatest text is kept if it has no more bytes than this.
	mostTextBytes = 1 << 10
	// Those of all strata are stored if they take no more than some bytes, and one more for so many rows.
	freeTextBytes, rowsPerTextByte = 512, 16
)

// texts bounds one text column in each stratum.
type texts struct {
	strata []textFigures
	// Rows mostly share a dictionary, and ranking that once spares comparing their texts.
	dict   *column.Dict
	ranked []rankedText // by code
	// unranked counts the rows of dict that were added without a rank.
	unranked int
}

type rankedText struct{ rank, bytes int32 }

type textFigures struct {
	// least and greatest are cut off one byte after mostTextBytes, which keeps their order.
	least, greatest string
	longest         int64
	// The texts of ranks [from, to) are known to lie between those two.
	from, to int32
	seen     bool
	// These say that some texts were merged in without their extremes, or without their lengths.
	noExtremes, noLongest bool
}

func (t *texts) grow(strata int) {
	t.strata = append(t.strata, make([]textFigures, min(strata, mostTextStrata+1)-len(t.strata))...)
}

func (t *texts) of(stratum uint32) *textFigures { return &t.strata[min(stratum, mostTextStrata)] }

func (t *texts) add(v *column.Vector, strata []uint32) {
	t.rank(v.Dict, len(strata))
	for i, code := range v.Codes[:len(strata)] {
		if v.IsNull(i) {
			continue
		}
		f := t.of(strata[i])
		if int(code) >= len(t.ranked) {
			f.cover(v.Dict.At(code))
			continue
		}
		if own := t.ranked[code]; own.rank < f.from || own.rank >= f.to || int64(own.bytes) > f.longest {
			if f.cover(v.Dict.At(code)); f.to == 0 {
				f.from = own.rank
			}
			f.from, f.to = min(f.from, own.rank), max(f.to, own.rank+1)
		}
	}
}

// rank sorts a dictionary once it has had rows enough to pay for that.
func (t *texts) rank(dict *column.Dict, rows int) {
	const rowsPerEntry = 8
	if dict != t.dict {
		t.dict, t.ranked, t.unranked = dict, nil, 0
	}
	if dict == nil || dict.Len() == len(t.ranked) {
		return
	}
	if t.unranked += rows; t.unranked < rowsPerEntry*dict.Len()+len(t.strata) {
		return
	}
	codes := make([]uint32, dict.Len())
	for code := range codes {
		codes[code] = uint32(code)
	}
	slices.SortFunc(codes, func(a, b uint32) int { return strings.Compare(dict.At(a), dict.At(b)) })
	t.ranked, t.unranked = make([]rankedText, len(codes)), 0
	for rank, code := range codes {
		t.ranked[code] = rankedText{int32(rank), int32(len(dict.At(code)))}
	}
	for h := range t.strata {
		t.strata[h].from, t.strata[h].to = 0, 0
	}
}

func (f *textFigures) cover(text string) {
	f.longest, text = max(f.longest, int64(len(text))), text[:min(len(text), mostTextBytes+1)]
	if !f.seen || text < f.least {
		f.least = strings.Clone(text)
	}
	if !f.seen || text > f.greatest {
		f.greatest = strings.Clone(text)
	}
	f.seen = true
}

func (f *textFigures) merge(other *textFigures) {
	if other.seen {
		f.cover(other.least)
		f.cover(other.greatest)
	}
	f.longest, f.noExtremes, f.noLongest = max(f.longest, other.longest), f.noExtremes || other.noExtremes, f.noLongest || other.noLongest
}

// merge adds what a Strata file has of a column's texts.
func (t *texts) merge(file File, name string, strata []uint32) {
	counts, longest := file[catalog.Count.Of(name)], file[catalog.Longest.Of(name)]
	least, greatest := file[catalog.Min.Of(name)], file[catalog.Max.Of(name)]
	for row, h := range strata {
		if counts == nil || counts.Ints[row] == 0 {
			continue
		}
		own := textFigures{seen: least != nil && greatest != nil, noLongest: longest == nil}
		if own.noExtremes = !own.seen; own.seen {
			own.least, own.greatest = least.Value(row).Text, greatest.Value(row).Text
		}
		if longest != nil {
			own.longest = longest.Ints[row]
		}
		t.of(h).merge(&own)
	}
}

// rollUp takes the figures of a finer column set's strata, in their order, in place of those that it stores.
func (t *texts) rollUp(finer []*textFigures, strata []uint32) {
	clear(t.strata)
	for row, own := range finer {
		into := t.of(strata[row])
		// Shared figures are exact only for all their strata together.
		if into.merge(own); len(finer) > mostTextStrata && len(t.strata) > 1 {
			into.noExtremes = true
		}
	}
}

// sorted returns the figures of strata in an order, or nil for a column that is not text.
func (t *texts) sorted(order []int32) (all []*textFigures) {
	for i := 0; len(t.strata) > 0 && i < len(order); i++ {
		all = append(all, t.of(uint32(order[i])))
	}
	return all
}

// describeTexts adds the columns of those figures that all strata have, and that are worth their bytes.
func (s *Strata) describeTexts(name string, all []*textFigures) {
	if len(all) == 0 || slices.ContainsFunc(all, func(f *textFigures) bool { return f.noLongest }) {
		return
	}
	longest, room, exact := s.column(catalog.Longest.Of(name), column.Int), int64(freeTextBytes*rowsPerTextByte), len(all) <= mostTextStrata
	for place, f := range all {
		longest.Ints, room = append(longest.Ints, f.longest), room+s.Sizes[place]-int64(rowsPerTextByte*(len(f.least)+len(f.greatest)))
		exact = exact && !f.noExtremes && max(len(f.least), len(f.greatest)) <= mostTextBytes
	}
	if !exact || room < 0 {
		return
	}
	least, greatest := s.column(catalog.Min.Of(name), column.String), s.column(catalog.Max.Of(name), column.String)
	for _, f := range all {
		least.Append(column.Value{Null: !f.seen, Text: f.least})
		greatest.Append(column.Value{Null: !f.seen, Text: f.greatest})
	}
}
