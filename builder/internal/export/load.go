package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
)

// Each insert becomes a part, and ClickHouse wants few and large ones.
const batchBytes = 32 << 20

var errCount = errors.New("the servers do not hold the rows that they were given")

// send deals the rows of some parts to the shards in turn, and sends each shard's
// to all its replicas.
func (r *run) send(ctx context.Context, t *Table, parts []int, into string) error {
	var (
		fields  = t.fields()
		batches = make([][]*column.Vector, r.shards)
		picks   = make([][]int32, r.shards)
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
	deal := func(columns []*column.Vector) error {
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
			picks[shard] = picked[:0]
		}
		if bytes += wireBytes(columns); bytes >= batchBytes {
			flush()
		}
		r.sent += int64(rows)
		r.progress(r.sent, r.toSend)
		return sending.Err()
	}
	for _, part := range parts {
		if err := t.produce(sending, part, deal); err != nil {
			return cmp.Or(inserts.Wait(), err)
		}
	}
	flush()
	return inserts.Wait()
}

// count returns errCount unless a table has so many rows over all the shards, and
// the same number on each replica of a shard.
func (r *run) count(ctx context.Context, table string, want int64) error {
	var total int64
	held := map[int]int64{}
	for _, n := range r.nodes {
		if n.shard == noShard {
			continue
		}
		count, err := n.QueryAll(ctx, "SELECT count() FROM "+r.qualify(table))
		if err != nil {
			return err
		}
		rows := count[0].Ints[0]
		if other, seen := held[n.shard]; !seen {
			held[n.shard], total = rows, total+rows
		} else if rows != other {
			return fmt.Errorf("%w: %s has %d, and another replica %d", errCount, n.host, rows, other)
		}
	}
	if total != want {
		return fmt.Errorf("%w: they have %d of %d", errCount, total, want)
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
