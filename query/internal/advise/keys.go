package advise

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/workload"
)

const (
	// As in the builder: the part of the budget that all keys share, and the most rows of one's sample.
	keyShare, mostKeyRows = 0.3, 4 << 20
	mostKeys              = 3
	// A column of fewer values is better a member of a column set.
	leastKeyValues = 2000
	// A ranking is proven from so many of the heaviest values, of which the first must stand out by this factor.
	listedValues, leastSkew = 1000, 20
	// A joined table of fewer rows than this part of the driver's is as well read whole.
	partnerShare = 0.1
	// A row is taken to have a partner with this chance.
	pairedShare = 0.7
)

// addKey finds the key that could serve a demand on the profile's table, if any.
func (p *Profile) addKey(ctx context.Context, d *demand) error {
	rows, candidates := float64(p.table.Rows()), d.keys
	if d.Use == "" {
		candidates = nil
	}
	for _, text := range d.Counted {
		m, err := p.member(ctx, text)
		if m == nil {
			return err
		}
		candidates = append(slices.Clip(candidates), m)
	}
	if partner := p.snapshot.Table(d.Partner.Table); partner != nil && !partner.SamplesOnly && !partner.Dimension && float64(partner.Rows()) > partnerShare*rows && !d.Exact {
		m, err := p.member(ctx, d.Partner.From)
		if m != nil && m.node.Type != column.Float && !slices.Contains(d.keys, m) {
			rate := d.valueRate(p, m, pairedShare)
			d.key, d.keyRate, d.keyRows = m.name, rate, rate*(rows+d.joinedRows)
			d.keySample = rate * max(rows, d.joinedRows)
		}
		return err
	}
	if len(candidates) == 0 {
		return nil
	}
	m := slices.MaxFunc(candidates, func(a, b *member) int { return cmp.Compare(len(a.sizes), len(b.sizes)) })
	if m.node.Op != expr.Slot || m.node.Type == column.Float || p.distinct(m) < leastKeyValues {
		return nil
	}
	switch grouped := slices.Contains(d.keys, m); {
	case grouped && d.Use == workload.Ranked:
		if len(d.keys) == 1 && int(slices.Max(m.sizes)) > leastSkew*p.rows/len(m.sizes) {
			d.key, d.keyRows = m.name, statisticsRows*listedValues+min(d.need.of(0)*rows/max(d.matchingRows(), 1)*10, rows/10)
		}
	default:
		d.key, d.keyRate = m.name, d.valueRate(p, m, 1)
		d.keyRows, d.keySample = d.keyRate*rows, d.keyRate*rows
	}
	return nil
}

func (d *demand) matchingRows() (rows float64) {
	for _, g := range d.groups {
		rows += g.rows
	}
	return rows
}

// valueRate predicts the share of a key's values that the smallest group needs, where so many of its rows count.
func (d *demand) valueRate(p *Profile, key *member, share float64) float64 {
	fewest := d.matchingRows()
	if !slices.Contains(d.keys, key) {
		for _, g := range d.groups {
			fewest = min(fewest, g.rows)
		}
	}
	values := min(share*fewest, float64(p.distinct(key)))
	return overshoot * d.need.count / (overshoot*d.need.count + values)
}

// foreignDemand returns that of a query which another table drives, and which a key of both tables could serve, or nil.
func (p *Profile) foreignDemand(ctx context.Context, e workload.Entry) (*demand, error) {
	driver := p.snapshot.Table(e.Table)
	col := column.Find(p.table.Columns, e.Partner.Column)
	if driver == nil || driver.Rows() == 0 || driver.SamplesOnly || col < 0 {
		return nil, nil
	}
	other, err := NewProfile(ctx, p.snapshot, driver)
	if err != nil {
		return nil, err
	}
	own, err := other.demand(ctx, e, nil)
	if own == nil || own.key == "" {
		return nil, err
	}
	return &demand{
		Entry: e, foreign: true, joinedRows: float64(driver.Rows()),
		key: p.table.Columns[col].Name, keyRate: own.keyRate, keyRows: own.keyRows, keySample: own.keySample,
	}, nil
}

// keptKeys returns those of the table that stay whatever the queries.
func (a *advisor) keptKeys() []string {
	return slices.DeleteFunc(slices.Clone(a.table.Keys), func(key string) bool {
		return a.Prune && !slices.ContainsFunc(a.FixedKeys, func(fixed string) bool { return strings.EqualFold(strings.Trim(fixed, `"`), key) })
	})
}

func (a *advisor) keyBytes() float64 {
	return min(keyShare*float64(a.BudgetBytes), float64(len(a.keys))*mostKeyRows*a.ownBytes)
}

// keyFits reports whether a demand's key would have a large enough sample, were there so many keys.
func (a *advisor) keyFits(d *demand, keys int) bool {
	rate := keyShare * float64(a.BudgetBytes) / float64(keys) / a.ownBytes / float64(a.table.Rows())
	return d.key != "" && d.keyRate <= rate && d.keySample <= mostKeyRows
}

// chooseWithKeys adds, one after another, the key that saves most, for as long as the families then lose less.
func (a *advisor) chooseWithKeys(ctx context.Context, families []*family) ([]*family, error) {
	chosen, least, err := a.choose(ctx, families)
	for err == nil && len(a.keys) < mostKeys && !a.table.SamplesOnly && a.Churn > 0 {
		rows, _ := a.costs(a.allocate(chosen))
		saved, best := map[string]float64{}, ""
		for q, d := range a.demands {
			if a.keyFits(d, len(a.keys)+1) && !slices.Contains(a.keys, d.key) && d.keyRows < worthShare*rows[q] {
				if saved[d.key] += float64(d.Count) * (rows[q] - d.keyRows); saved[d.key] > saved[best] {
					best = d.key
				}
			}
		}
		if best == "" {
			break
		}
		keyed := *a
		keyed.keys = append(slices.Clip(a.keys), best)
		if err := keyed.measureStorage(ctx); err != nil {
			return nil, err
		}
		others, total, unfit := keyed.choose(ctx, families)
		if unfit != nil || total+a.price() >= least {
			return chosen, ctx.Err()
		}
		*a, chosen, least = keyed, others, total
	}
	return chosen, err
}
