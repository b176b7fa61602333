package export

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/glimpse/glimpse/blobs/clickhouse"
)

// The two kinds of private table.
const (
	stagedKind = "staged" // waits to be exchanged with a public table, or has been
	shardsKind = "shards" // holds the rows behind a Distributed table
)

const (
	cleanupTimeout = 10 * time.Second
	// A query that has just found an old Distributed table needs a moment to
	// reach the shards' tables. Once it has, dropping them does it no harm.
	readerGrace = 500 * time.Millisecond
)

// run is one attempt at a plan.
type run struct {
	*Plan
	cluster
	id           string
	reuses       []reuse // one for each of Tables
	sent, toSend int64
	progress     func(sent, toSend int64)
}

func (p *Plan) privatePrefix() string {
	return fmt.Sprintf("_glimpse_%016x_", xxh3.HashString(strings.ToLower(p.table.Name)))
}

func (p *Plan) privateName(run string, table int, kind string) string {
	return fmt.Sprintf("%s%s_%s_%d", p.privatePrefix(), kind, run, table)
}

func (p *Plan) isPrivate(name, kind string) bool {
	return strings.HasPrefix(name, p.privatePrefix()+kind)
}

// Run makes the tables, telling progress of rows as they are sent. Readers see
// nothing until all are loaded. It starts by dropping what other runs have
// staged, so a killed run leaves nothing for long, and a concurrent one fails.
func (p *Plan) Run(ctx context.Context, progress func(sent, toSend int64)) error {
	r := &run{Plan: p, id: fmt.Sprintf("%016x", rand.Uint64()), progress: progress}
	defer r.close()
	if err := r.find(ctx, p.options.To, p.options.Cluster); err != nil {
		return err
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	err := r.stage(ctx)
	if err == nil {
		err = r.publish(ctx)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if failure := r.sweep(ctx, stagedKind+"_"+r.id); failure != nil && err == nil {
		p.Notes = append(p.Notes, fmt.Sprintf("the old rows remain in tables named %s…, until the next export: %v", p.privatePrefix(), failure))
	}
	return err
}

func (r *run) prepare(ctx context.Context) (err error) {
	existing := make([]map[string]mark, len(r.nodes))
	for i, n := range r.nodes {
		if existing[i], err = r.replaceable(ctx, n); err != nil {
			return err
		}
	}
	r.reuses = make([]reuse, len(r.Tables))
	for i, t := range r.Tables {
		if r.reuses[i], err = r.survey(ctx, t, existing); err != nil {
			return err
		}
		for _, missing := range r.reuses[i].missing {
			t.Sent += t.parts[missing].Rows
		}
		r.toSend += t.Sent
	}
	r.noteStale(existing[0])
	for _, n := range r.nodes {
		// Asking first spares users who may not create databases.
		found, err := n.QueryAll(ctx, "SELECT name FROM system.databases WHERE name = "+clickhouse.QuoteText(r.options.To.Database))
		if err == nil && found[0].Len() == 0 {
			err = n.Exec(ctx, r.createDatabase())
		}
		if err != nil {
			return err
		}
	}
	return r.sweep(ctx, stagedKind)
}

// noteStale names the families that this export leaves alone, and that hold
// other rows than the table now has.
func (r *run) noteStale(existing map[string]mark) {
	for f, name := range r.familyNames() {
		if m := existing[name]; r.record.Families[f] == "" && r.owns(m) && (m.Contents == nil || m.Contents.Guard != r.record.Guard()) {
			r.note(fmt.Sprintf("%q stays as an earlier export left it, with any rows deleted since: export without --family to renew it", name))
		}
	}
}

// replaceable returns a server's tables, if the export may replace those in its way.
func (r *run) replaceable(ctx context.Context, n node) (map[string]mark, error) {
	existing, err := n.tables(ctx, r.options.To.Database)
	if err != nil || r.options.Force {
		return existing, err
	}
	for _, t := range r.Tables {
		if m, found := existing[t.Name]; found && !r.owns(m) {
			return nil, fmt.Errorf("%s at %s was not made by an export of %q: pass --force to replace it, or export to another database",
				r.qualify(t.Name), n.host, r.table.Name)
		}
	}
	return existing, nil
}

func (r *run) owns(m mark) bool { return strings.EqualFold(m.Table, r.table.Name) }

func (r *run) stage(ctx context.Context) error {
	for i, t := range r.Tables {
		if r.reuses[i].whole {
			continue
		}
		staged, shards := r.privateName(r.id, i, stagedKind), r.privateName(r.id, i, shardsKind)
		for _, n := range r.nodes {
			for _, statement := range r.create(t, staged, shards, r.contents(t)) {
				if err := n.Exec(ctx, statement); err != nil {
					return fmt.Errorf("creating %q: %w", t.Name, err)
				}
			}
		}
		if t.ViewOf != "" {
			continue
		}
		if r.options.Cluster != "" {
			staged = shards
		}
		if err := r.load(ctx, t, r.reuses[i], staged); err != nil {
			return fmt.Errorf("loading %q, which is as it was: %w", t.Name, err)
		}
	}
	return nil
}

func (r *run) load(ctx context.Context, t *Table, u reuse, into string) error {
	if err := r.copy(ctx, t, u, into); err != nil {
		return err
	}
	if err := r.send(ctx, t, u.missing, into); err != nil {
		return err
	}
	return r.count(ctx, into, t.Rows)
}

func (r *run) publish(ctx context.Context) error {
	for _, n := range r.nodes {
		existing, err := r.replaceable(ctx, n)
		if err != nil {
			return err
		}
		for i, t := range r.Tables {
			if r.reuses[i].whole {
				continue
			}
			statement := "RENAME TABLE %s TO %s"
			if _, found := existing[t.Name]; found {
				statement = "EXCHANGE TABLES %s AND %s"
			}
			if err := n.Exec(ctx, fmt.Sprintf(statement, r.qualify(r.privateName(r.id, i, stagedKind)), r.qualify(t.Name))); err != nil {
				return fmt.Errorf("publishing %q: %w; each table is whole, but some may be old: export again", t.Name, err)
			}
		}
		if r.options.Families == nil {
			if err := r.dropRetired(ctx, n, existing); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropRetired removes the families that an earlier export made and the table no
// longer has. A copy that someone made keeps the comment too, so a family is
// known by having its view beside it.
func (r *run) dropRetired(ctx context.Context, n node, existing map[string]mark) error {
	for name, m := range existing {
		view := existing[name+viewSuffix]
		current := slices.ContainsFunc(r.Tables, func(t *Table) bool { return t.Name == name })
		if current || !r.owns(m) || !r.owns(view) {
			continue
		}
		for _, suffix := range []string{strataSuffix, "", viewSuffix} {
			if r.owns(existing[name+suffix]) {
				if err := n.Exec(ctx, "DROP TABLE IF EXISTS "+r.qualify(name+suffix)); err != nil {
					return err
				}
			}
		}
		if n == r.nodes[0] {
			r.Notes = append(r.Notes, fmt.Sprintf("dropped %q, a family that the table no longer has", name))
		}
	}
	return nil
}

// sweep drops some staged tables, and then the shards' tables that no
// Distributed table on any server leads to.
func (r *run) sweep(ctx context.Context, staged string) error {
	for _, n := range r.nodes {
		existing, err := n.tables(ctx, r.options.To.Database)
		if err != nil {
			return err
		}
		for name := range existing {
			if r.isPrivate(name, staged) {
				if err := n.Exec(ctx, "DROP TABLE IF EXISTS "+r.qualify(name)); err != nil {
					return err
				}
			}
		}
	}
	unused, err := r.unusedShards(ctx)
	if err != nil || len(unused) == 0 {
		return err
	}
	time.Sleep(readerGrace)
	for _, n := range r.nodes {
		for name := range unused {
			if err := n.Exec(ctx, "DROP TABLE IF EXISTS "+r.qualify(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) unusedShards(ctx context.Context) (map[string]bool, error) {
	unused, used := map[string]bool{}, map[string]bool{}
	for _, n := range r.nodes {
		existing, err := n.tables(ctx, r.options.To.Database)
		if err != nil {
			return nil, err
		}
		for name, m := range existing {
			used[m.Shards] = true
			if r.isPrivate(name, shardsKind) {
				unused[name] = true
			}
		}
	}
	maps.DeleteFunc(unused, func(name string, _ bool) bool { return used[name] })
	return unused, nil
}
