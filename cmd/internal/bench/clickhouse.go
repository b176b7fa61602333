package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs/clickhouse"
)

// Rows lie in the order of the sampling key alone, so that SAMPLE reads one run of them.
const clickHouseColumns = `(
	ts DateTime, country LowCardinality(String), city LowCardinality(String), os LowCardinality(String),
	customer_id Int32, user_id Int64, path String, status Int32, cached Bool,
	latency_ms Nullable(Float64), bytes Int64, revenue Float64, sampling_key UInt32
) ENGINE = MergeTree ORDER BY sampling_key SAMPLE BY sampling_key`

var quantileCont = regexp.MustCompile(`quantile_cont\((\w+), ([\d.]+)\)`)

// timeClickHouse returns the server's version and the median time of each query under SAMPLE 0.01.
func (b *bench) timeClickHouse(ctx context.Context, parquet string, queries []string) (version string, _ []time.Duration, _ error) {
	address, err := clickhouse.ParseAddress(b.clickhouse + "/default")
	if err != nil {
		return "", nil, err
	}
	client := clickhouse.NewClient(address)
	defer client.Close()
	name := fmt.Sprintf("events_%d", b.rows)
	found, err := client.QueryAll(ctx, "SELECT version(), count() FROM system.tables WHERE database = 'glimpse_bench' AND name = "+clickhouse.QuoteText(name))
	if err != nil {
		return "", nil, err
	}
	table := "glimpse_bench." + name
	if found[1].Value(0).Int == 0 {
		b.log.Print("loading ", table, " into ClickHouse")
		if err := loadClickHouse(ctx, client, table, parquet); err != nil {
			return "", nil, err
		}
	}
	var trials []trial
	for _, sql := range queries {
		sql = strings.Replace(sql, "FROM events", "FROM "+table+" SAMPLE 0.01", 1)
		sql = quantileCont.ReplaceAllString(sql, "quantile($2)($1)") + " FORMAT Null"
		trials = append(trials, func() (time.Duration, error) {
			start := time.Now()
			err := client.Exec(ctx, sql)
			return time.Since(start), err
		})
	}
	times, err := b.mediansApart(trials...)
	return found[0].Value(0).Text, times, err
}

// loadClickHouse leaves one part, so that no merge runs beside later measures.
func loadClickHouse(ctx context.Context, client *clickhouse.Client, table, parquet string) error {
	const staging = "glimpse_bench.loading"
	for _, sql := range []string{
		"CREATE DATABASE IF NOT EXISTS glimpse_bench",
		"DROP TABLE IF EXISTS " + staging + " SYNC",
		"CREATE TABLE " + staging + clickHouseColumns + " SETTINGS old_parts_lifetime = 1",
		"SYSTEM STOP MERGES " + staging,
		"INSERT INTO " + staging + " SELECT *, rand() FROM file(" + clickhouse.QuoteText(parquet) + ", Parquet)",
		"SYSTEM START MERGES " + staging,
		"OPTIMIZE TABLE " + staging + " FINAL SETTINGS optimize_skip_merged_partitions = 1",
		"RENAME TABLE " + staging + " TO " + table,
	} {
		if err := client.Exec(ctx, sql); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
	}
	return nil
}
