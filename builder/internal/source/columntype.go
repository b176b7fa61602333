package source

import (
	"cmp"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

// settleColumn gives a column the narrowest type that all its files can be read as.
func (in *Input) settleColumn(t *tableColumn, shown map[*part]cell.Set) (column.Field, error) {
	prior := in.prior[fold(t.name)]
	field := column.Field{Name: cmp.Or(prior.Name, t.name), Type: column.String}
	if prior.Type == 0 && t.allFit(cell.Empty) {
		return field, nil
	}
	decimal := decimalFor(t.members, prior.Type)
	order := in.typesToTry(t, prior.Type, decimal)
	// A column that is text whatever the conventions needs none settled.
	readings := make([]cell.Set, len(t.members))
	narrowest := func() column.Type {
		for _, candidate := range order {
			if of := cell.Of(candidate); !slices.ContainsFunc(readings, func(s cell.Set) bool { return s&of == 0 }) {
				return candidate
			}
		}
		return column.String
	}
	for i, m := range t.members {
		readings[i] = m.withDecimal(m.fits, decimal)
	}
	if narrowest() != column.String {
		elsewhere := map[byte]cell.Set{}
		for _, m := range t.members {
			elsewhere[m.part.delimiter()] |= conventionsShown(m.fits)
		}
		for i, m := range t.members {
			var err error
			if readings[i], err = in.chooseConventions(field.Name, m, shown[m.part], elsewhere[m.part.delimiter()]); err != nil {
				return field, err
			}
			readings[i] = m.withDecimal(readings[i], decimal)
		}
	}
	field.Type = narrowest()
	for i, m := range t.members {
		m.reading = (readings[i]&cell.Of(field.Type) | 1<<cell.Text).First()
	}
	if field.Type == column.String && prior.Type != column.String {
		in.explainText(field.Name, t.members)
	}
	if field.Type == column.Float && prior.Type != column.Float && t.members[0].forced == 0 && slices.ContainsFunc(t.members, member.isDecimal) {
		in.note("column %q is float, which keeps about 15 digits, as no decimal of 18 digits holds all its values; --type %s rounds them to an exact one", field.Name, typeFlag(field.Name, column.Decimal(2)))
	}
	return field, nil
}

func (t *tableColumn) allFit(r cell.Reading) bool {
	return !slices.ContainsFunc(t.members, func(m member) bool { return !m.fits.Has(r) })
}

// typesToTry returns the types that a column may have other than as a last resort, the best first.
func (in *Input) typesToTry(t *tableColumn, prior, decimal column.Type) (order []column.Type) {
	if !prior.Numeric() && t.allFit(cell.Address) && !t.allFit(cell.Empty) {
		return nil
	}
	hasText := slices.ContainsFunc(t.members, func(m member) bool { return m.native == 0 })
	if prior != 0 && hasText && (!prior.IsDecimal() || prior == decimal) {
		order = append(order, prior)
	}
	numbers, dates := []column.Type{column.Int, column.Float}, []column.Type{column.Date, column.Timestamp}
	if decimal != 0 {
		numbers = slices.Insert(numbers, 1, decimal)
	}
	if in.dateFormat != nil { // so that %Y%m%d wins over int
		return slices.Concat(order, []column.Type{column.Bool}, dates, numbers)
	}
	return slices.Concat(order, []column.Type{column.Bool}, numbers, dates)
}

// explainText notes why a column that has numbers or dates in it is text.
func (in *Input) explainText(name string, members []member) {
	var typed, text *member
	for i, m := range members {
		switch isText := m.fits == 1<<cell.Text || m.fits.Has(cell.Address) && !m.fits.Has(cell.Empty); {
		case m.forced != 0:
			return
		case isText && text == nil:
			text = &members[i]
		case !isText && !m.fits.Has(cell.Empty):
			typed = &members[i]
		}
	}
	if text == nil || text.witness.value == "" {
		if typed != nil {
			in.note("column %q is text, as its files differ in its type; see %s", name, typed.part.File)
		}
		return
	}
	value, lenient := []byte(text.witness.value), cell.Parser{Forced: true}
	example, isNumber := quote(text.witness.value)+" ("+text.part.place(text.witness.line)+")", lenient.Fits(cell.Numbers, value, cell.Bare) != 0
	switch {
	case text.mixed && cell.HasUnit(value):
		in.note("column %q is text, as its numbers have a unit, such as %s", name, example)
	case text.mixed && cell.HasZoneName(value):
		in.note("column %q is text, as its times name a zone, such as %s; only UTC and offsets such as +01:00 are read", name, example)
	case text.mixed && !isNumber && text.part.delimiter() != 0 && text.witness.line == text.part.header.Line:
		in.note("column %q is text because of %s; --type gives it another type, and --skip-bad-rows 1 then leaves out a row of units", name, example)
	case typed != nil || text.mixed || isNumber:
		in.note("column %q is text because of %s; --type gives it another type", name, example)
	}
}
