package source

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/scratch"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

// tally is what one pass left out.
type tally struct {
	rejected int
	rejects  *scratch.File // held back, as the pass may be done again
	blank    skipped
	headers  skipped
	doubts   map[int]cell.Doubts // by field
}

// skipped counts rows that hold no data.
type skipped struct {
	rows  int
	first *part
}

func (s *skipped) add(p *part, rows int) {
	if s.rows == 0 {
		s.first = p
	}
	s.rows += rows
}

func (t *tally) reset() (err error) {
	if t.rejects != nil {
		err = t.rejects.Close()
	}
	*t = tally{doubts: map[int]cell.Doubts{}}
	return err
}

func (t *tally) add(p *part, b *batch) {
	t.blank.add(p, b.blank)
	t.headers.add(p, b.headers)
	for field, doubts := range b.doubts {
		if doubts != 0 {
			t.doubts[field] |= doubts
		}
	}
}

// rejectRecord is a line of Options.Rejects.
type rejectRecord struct {
	File  string `json:"file"`
	Line  int64  `json:"line"`
	Cause string `json:"cause"`
	Row   string `json:"row"`
}

// reject counts bad rows, and fails at the first that is one too many.
func (in *Input) reject(p *part, rows []textfile.BadRow) (err error) {
	for _, row := range rows {
		if in.tally.rejected == in.SkipBadRows {
			return in.badRowError(p, row)
		}
		if in.tally.rejected++; in.Rejects == nil {
			continue
		}
		if in.tally.rejects == nil {
			if in.tally.rejects, err = scratch.NewFile(in.TempDir); err != nil {
				return fmt.Errorf("keeping the bad rows: %w", err)
			}
		}
		encoder := json.NewEncoder(in.tally.rejects)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(rejectRecord{p.Location, row.Line, row.Cause, row.Text}); err != nil {
			return fmt.Errorf("keeping the bad rows: %w", err)
		}
	}
	return nil
}

func (in *Input) badRowError(p *part, row textfile.BadRow) error {
	if in.SkipBadRows > 0 {
		return fmt.Errorf("%s: %s (more bad rows than --skip-bad-rows %d allows)", p.place(row.Line), row.Cause, in.SkipBadRows)
	}
	return fmt.Errorf("%s: %s (--skip-bad-rows N leaves out up to N bad rows)", p.place(row.Line), row.Cause)
}

// report writes the rejects of the first pass that ran to the end.
func (in *Input) report() error {
	if in.reported || in.tally.rejects == nil {
		return nil
	}
	in.reported = true
	_, err := in.tally.rejects.Seek(0, io.SeekStart)
	if err == nil {
		_, err = io.Copy(in.Rejects, in.tally.rejects)
	}
	if err != nil {
		return fmt.Errorf("writing the bad rows: %w", err)
	}
	return nil
}

// Notes returns what the user should know of the choices made, complete after a Read.
func (in *Input) Notes() []string {
	notes := slices.Clone(in.schemaNotes)
	if s := in.tally.blank; s.rows > 0 {
		notes = append(notes, fmt.Sprintf("skipped %s with every field empty, starting in %s", count(s.rows, "row"), s.first.File))
	}
	if s := in.tally.headers; s.rows > 0 {
		notes = append(notes, fmt.Sprintf("skipped %s repeating the header, starting in %s", count(s.rows, "row"), s.first.File))
	}
	for _, field := range slices.Sorted(maps.Keys(in.tally.doubts)) {
		notes = append(notes, explainDoubts(in.fields[field], in.tally.doubts[field])...)
	}
	return notes
}

func explainDoubts(field column.Field, doubts cell.Doubts) (notes []string) {
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, fmt.Sprintf("column %q %s", field.Name, text))
		}
	}
	note(doubts&cell.CutNanoseconds != 0, "has nanoseconds; timestamps keep microseconds")
	note(doubts&cell.Infinite != 0, "has infinite dates or times, which are read as NULL")
	note(doubts&cell.Rounded != 0, fmt.Sprintf("has more digits than %s keeps, so some values are rounded", field.Type))
	note(doubts&cell.FutureYear != 0, "has years of two digits that are read as in the future, since 00 to 68 stand for 2000 to 2068; write them in full if that is wrong")
	note(doubts.OnlyF(), "holds only f, which is read as false; if it is a letter, give --type "+typeFlag(field.Name, column.String))
	note(doubts.LikeVersions(), "is read as numbers, so 1.10 equals 1.1; if these are versions, give --type "+typeFlag(field.Name, column.String))
	return notes
}

// fileNotes says what was passed over in the files, once for all that are alike.
func (in *Input) fileNotes() (notes []string) {
	var order []string
	alike := map[string][]*part{}
	for _, p := range in.parts {
		for _, note := range in.notesOn(p) {
			if alike[note] == nil {
				order = append(order, note)
			}
			alike[note] = append(alike[note], p)
		}
	}
	for _, note := range order {
		where := alike[note][0].File.String()
		if others := len(alike[note]) - 1; others > 0 {
			where += " and " + count(others, "other file")
		}
		notes = append(notes, where+": "+note)
	}
	return notes
}

func (in *Input) notesOn(p *part) (notes []string) {
	if len(p.leftOut) > 0 {
		notes = append(notes, "left out "+list(p.leftOut)+", which no column type can hold")
	}
	if p.header.Title > 0 {
		notes = append(notes, "skipped "+count(p.header.Title, "title row")+" above the header; --header gives its line, if that is wrong")
	}
	if p.header.Missing && in.hints.HeaderLine == 0 {
		notes = append(notes, "the first row looks like data, so the columns are named column0, column1, …; --header 1 takes it as their names")
	}
	for _, partition := range p.partitions {
		switch {
		case p.hasColumn(partition.name) && !in.Legacy:
			notes = append(notes, fmt.Sprintf("the column %q is read from the file, and not from its path", partition.name))
		case !p.hasColumn(partition.name) && in.Legacy:
			notes = append(notes, fmt.Sprintf("the partition %q is not read as a column, as the table's earlier rows lack it; build the table again to have it", partition.name))
		}
	}
	if len(p.columns) == 0 {
		return append(notes, "no rows to read")
	}
	has := make([]bool, len(in.fields))
	for _, c := range slices.Concat(p.columns, p.constants) {
		if c.field >= 0 {
			has[c.field] = true
		}
	}
	var lacking []string
	for i, field := range in.fields {
		if !has[i] {
			lacking = append(lacking, strconv.Quote(field.Name))
		}
	}
	if len(lacking) > 0 {
		notes = append(notes, "no column "+list(lacking)+", read as NULL")
	}
	return notes
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func list(items []string) string {
	const most = 12
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// quote makes a value short and safe for a terminal.
func quote(value string) string {
	const most = 60
	if len(value) > most {
		return fmt.Sprintf("%q…", strings.ToValidUTF8(value[:most], ""))
	}
	return strconv.Quote(value)
}
