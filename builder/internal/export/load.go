package export

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
)

// Each insert becomes a part, and ClickHouse wants few and large ones.
const batchBytes = 32 << 20

// load deals a table's rows to the shards in turn, sends each shard's to all its
// replicas, and checks that every server holds what it was sent.
func (r *run) load(ctx context.Context, t *Table, into string) error {
	var (
		fields  = t.fields()
		batches = make([][]*column.Vector, r.shards)
		picks   = make([][]int32, r.shards)
		sent    = make([]int64, r.shards)
		dealt   int
		bytes   int64
	)
	inserts, sending := errgroup.WithContext(ctx)
	inserts.SetLimit(len(r.nodes) + 1)
	flush := func() {
		for _, n := range r.nodes {
			if n.shard != noShard && batches[n.shard] != nil {
				rows := clickhouse.Rows{Name: into, Fields: fields, Columns: batches[n.shard]}
				inserts.Go(func() error { return n.Insert(sending, rows) })
			}
		}
		clear(batches)
		bytes = 0
	}
	err := t.produce(sending, func(columns []*column.Vector) error {
		rows := columns[0].Len()
		for row := range rows {
			shard := (dealt + row) % r.shards
			picks[shard] = append(picks[shard], int32(row))
		}
		dealt += rows
		for shard, picked := range picks {
			if len(picked) == 0 {
				continue
			}
			if batches[shard] == nil {
				batches[shard] = rowset.Vectors(fields)
			}
			for col, v := range batches[shard] {
				v.AppendRows(columns[col], picked)
			}
			sent[shard] += int64(len(picked))
			picks[shard] = picked[:0]
		}
		if bytes += wireBytes(columns); bytes >= batchBytes {
			flush()
		}
		r.progress(int64(rows))
		return sending.Err()
	})
	if err == nil {
		flush()
	}
	if err := cmp.Or(inserts.Wait(), err); err != nil {
		return err
	}
	for _, n := range r.nodes {
		if n.shard == noShard {
			continue
		}
		count, err := n.QueryAll(ctx, "SELECT count() FROM "+r.qualify(into))
		if err != nil {
			return err
		}
		if got := count[0].Ints[0]; got != sent[n.shard] {
			return fmt.Errorf("ClickHouse at %s holds %d of the %d rows sent to it", n.host, got, sent[n.shard])
		}
	}
	return nil
}

func wireBytes(columns []*column.Vector) (bytes int64) {
	for _, v := range columns {
		bytes += 8 * int64(v.Len())
		for _, code := range v.Codes {
			bytes += int64(len(v.Dict.At(code)))
		}
	}
	return bytes
}
