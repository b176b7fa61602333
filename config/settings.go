package config

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/glimpse/glimpse/blobs/column"
)

// Settings hold for a whole call. A zero size or count leaves the choice to the
// package that uses it.
type Settings struct {
	Store       string
	Format      string // "table", "csv" or "json"
	LogFormat   string // "text" or "json"
	Raw         bool
	Workers     int
	MemoryBytes int64
	CacheBytes  int64
	TempDir     string
	Fallback    string // "exact", "best" or "error"
	Strict      bool
	Progressive bool
	Join        string
	Engine      string
	LogWorkload bool
	History     string
	Grace       time.Duration

	configFile string
}

// flags resets s to the defaults and returns the flags that set it.
func (s *Settings) flags() *pflag.FlagSet {
	*s = Settings{Grace: time.Hour}
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.StringVar(&s.configFile, "config", "", "settings `file` (default ./glimpse.yaml, if there is one)")
	f.StringVar(&s.Store, "store", "./glimpse-store", "the store: a `folder` or s3://bucket/prefix")
	f.Var(choice(&s.Format, "table", "csv", "json"), "format", "form of the results")
	f.Var(choice(&s.LogFormat, "text", "json"), "log-format", "form of progress, notes and errors")
	f.BoolVar(&s.Raw, "raw", false, "in CSV, leave text that a spreadsheet would run as a formula as it is")
	f.Var(count(&s.Workers, maxWorkers), "workers", "cores to use (default all)")
	f.Var(size(&s.MemoryBytes), "memory", "memory for a build (default 2GB) or for one statement (default 4GiB)")
	f.Var(size(&s.CacheBytes), "cache", "memory for decoded blocks (default 1GiB)")
	f.StringVar(&s.TempDir, "temp-dir", "", "`folder` for temporary files (default the system's)")
	f.Var(choice(&s.Fallback, "exact", "best", "error"), "fallback", "when the samples run out: scan the base rows, return unmet cells, or fail")
	f.BoolVar(&s.Strict, "strict", false, "exit 1 if a cell is unmet")
	f.BoolVar(&s.Progressive, "progressive", false, "show an estimate after each bucket")
	f.Var(choice(&s.Join, "auto", "synopsis", "stratified", "wander", "ripple"), "join", "join method")
	f.StringVar(&s.Engine, "engine", "", "read the buckets exported to this clickhouse:// `address`")
	f.BoolVar(&s.LogWorkload, "log-workload", true, "record the column sets of queries in the store, for advise")
	f.StringVar(&s.History, "history", "", "`file` for the shell's history, or \"off\" (default glimpse/history in the user's cache folder)")
	f.Var(period(&s.Grace), "grace", "how long replaced files stay for the queries that may be reading them (default 1h)")
	return f
}

// Table says how one table is built.
type Table struct {
	Name    string
	Sources []string
	// ColumnSets holds each set as it is typed after --strata. It is nil where
	// nothing was said of them, and empty where none is wanted.
	ColumnSets []string
	Keys       []string // nil where nothing was said of them
	Lookups    []string // likewise
	Types      map[string]column.Type
	Seed       *uint64
	Budget     string
	Keep       string // "all" or "samples"
	Append     bool
	Sync       bool
	// Force is only ever a flag: in a file it would switch a safeguard off for good.
	Force       bool
	Time        string
	Dimension   bool
	Retention   time.Duration
	BlockRows   int
	InputFormat string
	Delimiter   string
	Header      string
	Encoding    string
	DateFormat  string
	Quote       string
	Escape      string
	Null        string
	DecimalMark string
	SkipBadRows int
	Rejects     string
	Where       string
	Watermark   string
}

// scalars returns the flags of the settings that have a single value.
func (t *Table) scalars() *pflag.FlagSet {
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.Var(seed(&t.Seed), "seed", "seed of the samples (default the table's, or a random one)")
	f.StringVar(&t.Budget, "budget", "", "`cap` on all samples together: a share of the table's stored size, or a size such as 2GB (default auto: 25%, or up to 100% of a small table)")
	f.Var(choice(&t.Keep, "all", "samples"), "keep", "store every row, or only the samples")
	f.BoolVar(&t.Append, "append", false, "add the new sources to the table")
	f.BoolVar(&t.Sync, "sync", false, "make the table equal to the sources: add new files, and replace or remove the rows of changed or vanished ones")
	f.StringVar(&t.Time, "time", "", "the date or timestamp `column` by whose periods to keep samples and totals")
	f.BoolVar(&t.Dimension, "dimension", false, "mark a small table that joins read whole")
	f.Var(period(&t.Retention), "retention", "drop rows older than this, such as 90d, by the time column or else by their append")
	f.Var(count(&t.BlockRows, maxCount), "block-rows", "rows in a block (default 8192)")
	f.StringVar(&t.InputFormat, "input-format", "", "`format` of the sources: csv, tsv, jsonl or parquet (default detected)")
	f.StringVar(&t.Delimiter, "delimiter", "", "`character` between CSV fields (default detected)")
	f.StringVar(&t.Header, "header", "", "`line` that names the CSV columns, or none (default detected)")
	f.StringVar(&t.Encoding, "encoding", "", "`name` of the sources' text encoding, such as windows-1252 (default UTF-8)")
	f.StringVar(&t.DateFormat, "date-format", "", "`pattern` of dates in the sources, such as %d/%m/%Y")
	f.StringVar(&t.Quote, "quote", "", "`character` around CSV fields, or none (default detected)")
	f.StringVar(&t.Escape, "escape", "", "`character` that escapes a quote inside a CSV field, such as \\ (default: a doubled quote)")
	f.StringVar(&t.Null, "null", "", "`text` that stands for NULL in CSV fields")
	f.StringVar(&t.DecimalMark, "decimal-mark", "", "`character` before the decimals of numbers: a point or a comma (default detected)")
	f.Var(count(&t.SkipBadRows, maxCount), "skip-bad-rows", "skip up to this many bad rows, writing them to the rejects file")
	f.StringVar(&t.Rejects, "rejects", "", "`file` for skipped rows (default TABLE.rejects.jsonl)")
	f.StringVar(&t.Where, "where", "", "for a ClickHouse source, read only rows that meet this `condition`")
	f.StringVar(&t.Watermark, "watermark", "", "for a ClickHouse source, the growing `column` that appends follow")
	return f
}

func (t *Table) flags() *pflag.FlagSet {
	f := t.scalars()
	f.Bool("force", false, "let --sync go on though a source lists nothing, or most of the table would be removed")
	f.StringArray("strata", nil, "`columns` of one column set, such as origin,dest; repeat for more sets")
	f.StringArray("key", nil, "a `column` of many values, such as a user, to count distinct and rank; repeat for more")
	f.StringArray("lookup", nil, "a `join` whose columns the samples are to hold, such as 'products USING (product_id)'; repeat for more")
	f.Var(&types{}, "type", "a column's type, such as zip=string; repeat for more columns")
	return f
}
