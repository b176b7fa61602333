package builder

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"sync"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

var (
	// ErrOptions matches the errors that come of a wrong option.
	ErrOptions = errors.New("wrong options")
	// ErrConflict matches the error of a build that gave way to another on the
	// same table. It has changed nothing.
	ErrConflict = errors.New("another build changed the table")
)

// Options says what to build. Only Table is required. An append, a redraw and a
// compaction keep the table's own setting wherever an option has its zero value.
type Options struct {
	Table string
	// Sources are files, globs, folders, s3:// locations, or "-" for Stdin.
	Sources []string
	// ColumnSets has a comma-separated list of columns or SQL expressions for
	// each family besides the uniform one. Only nil keeps the table's own.
	ColumnSets []string
	// Seed is by default the table's, or a random one for a new table.
	Seed *uint64
	// Budget caps the samples, as a share of the base rows' size or in bytes:
	// "25%" or "2GB". The default, "auto", is 25%, or up to 100% of a small table.
	Budget string
	// SamplesOnly stores no base rows.
	SamplesOnly bool
	// Append adds the sources that the table lacks to it.
	Append bool
	// Sync makes the table equal to the sources: it adds the new ones, replaces the
	// rows of those that have changed, and removes the rows of any other. Unless
	// Force is set, it refuses sources that list nothing or lack most of the table.
	Sync, Force bool
	// Time names a date or timestamp column. The rows are then kept, sampled and
	// totalled by its periods, and the newest days are sampled most densely.
	Time string
	// Keys names columns of many values, such as a user, whose distinct and commonest
	// values are asked for. They need base rows. Only nil keeps the table's own.
	Keys []string
	// Lookups are joins to other tables of the store on their unique keys, such as "products USING (product_id)".
	// The samples hold those tables' columns, which ColumnSets may name. Only nil keeps the table's own.
	Lookups []string
	// Dimension marks a table that joins read whole. It always keeps base rows.
	Dimension bool
	// Retention drops rows this long after the end of their day or, without a Time,
	// after they were added.
	Retention time.Duration

	// MemoryBytes, 2 GB by default, bounds the sampled rows held in memory. The
	// rest go to TempDir. These four options never change the samples.
	MemoryBytes int64
	Workers     int
	BlockRows   int
	TempDir     string

	// How text sources are read. All are detected by default.
	Format, Delimiter, Header, Encoding, DateFormat string
	Quote, Escape, Null, DecimalMark                string
	Types                                           map[string]column.Type
	// SkipBadRows is how many rows may be passed over. They go to Rejects.
	SkipBadRows int
	Rejects     io.Writer
	Stdin       io.Reader

	// Where and Watermark are for ClickHouse sources.
	Where, Watermark string

	// Progress is called often, one call at a time.
	Progress func(Progress)

	// fewRows, if set, replaces the size under which a period is not divided, so that tests can use small tables.
	fewRows int64
}

// Progress says how far a stage of a build has come.
type Progress struct {
	Stage string
	Done  float64 // from 0 to 1
	Rows  int64
}

// Summary is the outcome of a build, a compaction or a deletion.
type Summary struct {
	Table     *catalog.Table
	Rows      int64 // added
	Removed   int64 // by a sync or a deletion
	Rejected  int
	Unchanged bool  // nothing was committed
	Received  int64 // bytes, from a ClickHouse source
	Notes     []string
	Elapsed   time.Duration
}

const (
	defaultMemory = 2_000_000_000
	maxBlockRows  = 1 << 16
	maxColumnSets = 64
)

// A name that needs no quotes in SQL is also safe in messages and in ClickHouse.
// The pattern takes milliseconds to compile, which a query must not pay.
var tableName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\pM\pN_]{0,127}$`) })

// optionError matches ErrOptions without putting its words in the message.
type optionError struct{ error }

func (e optionError) Unwrap() []error { return []error{e.error, ErrOptions} }

func wrongOption(format string, args ...any) error {
	return optionError{fmt.Errorf(format, args...)}
}

// settled checks the options and fills in the defaults that no table overrides.
func (o Options) settled() (Options, error) {
	switch {
	case !tableName().MatchString(o.Table):
		return o, wrongOption("%q cannot name a table: use up to 128 letters, digits and underscores, not starting with a digit", o.Table)
	case o.MemoryBytes < 0 || o.Workers < 0 || o.SkipBadRows < 0 || o.Retention < 0:
		return o, wrongOption("memory, workers, retention and the number of bad rows cannot be negative")
	case o.BlockRows < 0 || o.BlockRows > maxBlockRows:
		return o, wrongOption("a block cannot have %d rows: the limit is %d", o.BlockRows, maxBlockRows)
	case len(o.ColumnSets) > maxColumnSets:
		return o, wrongOption("%d column sets are too many: the limit is %d", len(o.ColumnSets), maxColumnSets)
	case o.Append && len(o.Sources) == 0:
		return o, wrongOption("--append needs a source to add to table %s", o.Table)
	case o.Sync && len(o.Sources) == 0:
		return o, wrongOption("--sync needs the sources that table %s should be equal to", o.Table)
	case o.Force && !o.Sync:
		return o, wrongOption("--force applies only to --sync")
	case (o.Where != "" || o.Watermark != "") && !o.imports():
		return o, wrongOption("--where and --watermark apply only to a clickhouse:// source")
	}
	if err := o.checkReading(); err != nil {
		return o, optionError{err}
	}
	if o.Budget != "" {
		if _, err := parseBudget(o.Budget); err != nil {
			return o, err
		}
	}
	if o.MemoryBytes == 0 {
		o.MemoryBytes = defaultMemory
	}
	if o.Workers == 0 {
		o.Workers = runtime.GOMAXPROCS(0)
	}
	return o, nil
}
