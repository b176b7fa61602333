package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
)

// contents tells a later export what a table holds.
type contents struct {
	// Shape is the same for tables with the same columns, buckets and cluster.
	Shape string `json:"shape"`
	// Guard is that of the export, which fixes how the parts are numbered.
	Guard string `json:"guard"`
	Parts []part `json:"parts"`
}

// part is one segment's rows in a table.
type part struct {
	// Key is the same wherever the rows are, but for their numbers.
	Key    string `json:"key"`
	Rows   int64  `json:"rows"`
	Strata int64  `json:"strata,omitempty"`
}

// place is where a part starts, by the two numberings that run across segments.
type place struct{ segment, stratum int64 }

func (p place) after(passed part) place { return place{p.segment + 1, p.stratum + passed.Strata} }

// move is a run of parts that the servers copy from the old table to the new.
type move struct {
	from, beyond, to place
}

// reuse is how one table is filled.
type reuse struct {
	// old names the table with the rows on each server.
	old, guard string
	moves      []move
	// missing lists the parts that must be sent.
	missing []int
	// whole is set where the old table can stay as it is.
	whole bool
}

func (p *Plan) contents(t *Table) *contents {
	return &contents{Shape: digest(t.fields(), p.options.Buckets, p.options.Cluster), Guard: p.record.Guard(), Parts: t.parts}
}

// compare finds the parts that an old table has already.
func compare(old, wanted []part) (u reuse) {
	held := map[string]place{}
	var at place
	for _, p := range old {
		held[p.Key], at = at, at.after(p)
	}
	var to place
	continues := false
	for i, p := range wanted {
		from, found := held[p.Key]
		switch last := len(u.moves) - 1; {
		case !found:
			u.missing = append(u.missing, i)
		case continues && u.moves[last].beyond == from:
			u.moves[last].beyond = from.after(p)
		default:
			u.moves = append(u.moves, move{from: from, beyond: from.after(p), to: to})
		}
		to, continues = to.after(p), found
	}
	return u
}

// condition selects a move's rows in the old table. The guard fails the statement
// if another export has replaced that.
func (u reuse) condition(t *Table, m move) string {
	switch {
	case slices.Contains(t.added, stratumField):
		return fmt.Sprintf("%s AND _stratum >= %d AND _stratum < %d", u.guard, m.from.stratum, m.beyond.stratum)
	case slices.Contains(t.added, segmentField):
		return fmt.Sprintf("%s AND _segment >= %d AND _segment < %d", u.guard, m.from.segment, m.beyond.segment)
	}
	return u.guard
}

// survey settles what a table can take from the one that it replaces. existing has
// each node's tables. Unless all agree and hold the rows that they claim, it takes nothing.
func (r *run) survey(ctx context.Context, t *Table, existing []map[string]mark) (reuse, error) {
	wanted, afresh, old := r.contents(t), compare(nil, t.parts), existing[0][t.Name]
	differs := func(tables map[string]mark) bool {
		m := tables[t.Name]
		return m.Contents == nil || m.Contents.Shape != wanted.Shape || m.Contents.Guard != old.Contents.Guard || m.Shards != old.Shards ||
			m.Shards != "" && !r.owns(tables[m.Shards])
	}
	if r.options.Force || slices.ContainsFunc(existing, differs) {
		return afresh, nil
	}
	u := compare(old.Contents.Parts, t.parts)
	u.old, u.guard = cmp.Or(old.Shards, t.Name), old.Contents.Guard
	var claimed int64
	for _, p := range old.Contents.Parts {
		claimed += p.Rows
	}
	switch err := r.count(ctx, u.old, claimed); {
	case errors.Is(err, errCount):
		return afresh, nil
	case err != nil:
		return u, err
	}
	u.whole = u.guard == wanted.Guard && slices.Equal(old.Contents.Parts, t.parts)
	return u, nil
}

// copy has each server fill a new table from its own share of the old one.
func (r *run) copy(ctx context.Context, t *Table, u reuse, into string) error {
	for _, m := range u.moves {
		var names []string
		for _, field := range t.data {
			names = append(names, clickhouse.QuoteName(field.Name))
		}
		values := slices.Clone(names)
		shifts := map[column.Field]int64{stratumField: m.to.stratum - m.from.stratum, segmentField: m.to.segment - m.from.segment}
		for _, field := range t.added {
			value := field.Name
			if shifts[field] != 0 {
				value = fmt.Sprintf("%s + (%d)", value, shifts[field])
			}
			names, values = append(names, field.Name), append(values, value)
		}
		statement := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s WHERE %s",
			r.qualify(into), strings.Join(names, ", "), strings.Join(values, ", "), r.qualify(u.old), u.condition(t, m))
		for _, n := range r.nodes {
			if n.shard == noShard {
				continue
			}
			if err := n.Exec(ctx, statement); err != nil {
				return err
			}
		}
	}
	return nil
}
