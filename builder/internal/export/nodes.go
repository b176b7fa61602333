package export

import (
	"context"
	"fmt"
	"net"

	"github.com/glimpse/glimpse/blobs/clickhouse"
)

// noShard marks the server in the address where it is not part of the cluster.
const noShard = -1

// node is a server that gets the tables. Each is written directly, so that an
// export needs neither Keeper nor replicated tables.
type node struct {
	*clickhouse.Client
	host  string
	shard int // from 0
}

type cluster struct {
	nodes  []node // the server in the address first
	shards int
}

func (c *cluster) close() {
	for _, n := range c.nodes {
		n.Close()
	}
}

func (c *cluster) find(ctx context.Context, to clickhouse.Address, name string) error {
	c.nodes, c.shards = []node{{Client: clickhouse.NewClient(to), host: to.Host}}, 1
	if name == "" {
		return nil
	}
	members, err := c.nodes[0].QueryAll(ctx, "SELECT shard_num, is_local, host_name, port FROM system.clusters WHERE cluster = "+
		clickhouse.QuoteText(name)+" ORDER BY shard_num, replica_num")
	if err != nil {
		return err
	}
	if members[0].Len() == 0 {
		return fmt.Errorf("ClickHouse at %s knows no cluster %q: SHOW CLUSTERS lists them", to.Host, name)
	}
	c.nodes[0].shard = noShard
	for row, number := range members[0].Ints {
		c.shards = int(number)
		if members[1].Ints[row] != 0 && c.nodes[0].shard == noShard {
			c.nodes[0].shard = c.shards - 1
			continue
		}
		to.Host = net.JoinHostPort(members[2].Value(row).Text, members[3].Value(row).String())
		c.nodes = append(c.nodes, node{Client: clickhouse.NewClient(to), host: to.Host, shard: c.shards - 1})
	}
	return nil
}

// tables returns the marks of a database's tables, by name.
func (n node) tables(ctx context.Context, database string) (map[string]mark, error) {
	rows, err := n.QueryAll(ctx, "SELECT name, comment FROM system.tables WHERE database = "+clickhouse.QuoteText(database))
	if err != nil {
		return nil, err
	}
	marks := map[string]mark{}
	for row := range rows[0].Len() {
		marks[rows[0].Value(row).Text] = readMark(rows[1].Value(row).Text)
	}
	return marks, nil
}
