package builder

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/catalog"
)

// visitsByUser has users of Zipf's law, some of them NULL, and a column that is always NULL.
func visitsByUser(rows int, seed uint64, suffix string) *strings.Reader {
	var text strings.Builder
	text.WriteString("user,page,nothing,noise\n")
	r := rand.New(rand.NewPCG(seed, 0))
	for i := range rows {
		user := fmt.Sprint(int(math.Pow(20_000, r.Float64())), suffix)
		if i%50 == 0 {
			user = ""
		}
		fmt.Fprintf(&text, "%s,/some/long/path/%d,,%g\n", user, int(math.Pow(3000, r.Float64())), r.Float64()-0.05)
	}
	return strings.NewReader(text.String())
}

func valuesInFile(t *testing.T, store blobs.Store, file catalog.File, field column.Field) (values []column.Value) {
	rows, err := rowset.Open(t.Context(), store, []column.Field{field}, file.Name)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	if err := rows.Each(t.Context(), 0, func(_ int64, v *column.Vector) {
		for row := range v.Len() {
			value := v.Value(row)
			if value.Text = strings.Clone(value.Text); value.Null {
				value = column.Value{Null: true}
			}
			values = append(values, value)
		}
	}); err != nil {
		t.Fatal(err)
	}
	return values
}

// checkKeySamples holds each segment's files for each key against its base rows.
func checkKeySamples(t *testing.T, store blobs.Store, table *catalog.Table) {
	for k, name := range table.Keys {
		field, hashes := table.Columns[column.Find(table.Columns, name)], map[column.Value]int64{}
		rowsField := column.Field{Name: "rows", Type: column.Int}
		truths, sampled := make([]map[column.Value]int64, len(table.Segments)), make([]map[column.Value]bool, len(table.Segments))
		for i, segment := range table.Segments {
			key, truth := segment.Keys[k], map[column.Value]int64{}
			for _, value := range valuesInFile(t, store, *segment.Base, field) {
				truth[value]++
			}
			if key.Nulls != truth[column.Value{Null: true}] {
				t.Fatalf("%s: %d NULLs are recorded wrongly", name, key.Nulls)
			}
			truths[i], sampled[i] = truth, map[column.Value]bool{}
			rows, counts := valuesInFile(t, store, key.Sample, field), valuesInFile(t, store, key.Index, rowsField)
			before := int64(-1)
			for entry, hash := range valuesInFile(t, store, key.Index, column.Field{Name: "hash", Type: column.Int}) {
				value, stored := rows[0], min(counts[entry].Int, key.Cap)
				known, seen := hashes[value]
				if hash.Int <= before || hash.Int > key.Through || seen && known != hash.Int || counts[entry].Int != truth[value] ||
					slices.ContainsFunc(rows[:stored], func(other column.Value) bool { return other != value }) {
					t.Fatalf("%s: entry %d, for %v with %d rows, is wrong", name, entry, value, truth[value])
				}
				hashes[value], sampled[i][value], before, rows = hash.Int, true, hash.Int, rows[stored:]
			}
			if len(rows) > 0 {
				t.Fatalf("%s: %d rows are not in the index", name, len(rows))
			}
			checkHeaviest(t, store, segment, key, field, truth)
		}
		for i, segment := range table.Segments {
			for value, hash := range hashes {
				if hash <= segment.Keys[k].Through && truths[i][value] > 0 && !sampled[i][value] {
					t.Fatalf("%s: segment %d lacks %v, which another has", name, i, value)
				}
			}
		}
	}
}

// checkHeaviest holds a segment's heaviest values, and its bounds on the others, against its base rows.
func checkHeaviest(t *testing.T, store blobs.Store, segment *catalog.Segment, key catalog.KeySample, field column.Field, truth map[column.Value]int64) {
	inStrata := func(name string, of column.Type) []column.Value {
		return valuesInFile(t, store, key.Heaviest.Strata, column.Field{Name: name, Type: of})
	}
	listed, sizes, stored := inStrata(catalog.StratumKey(0), field.Type), inStrata(catalog.StratumSize, column.Int), inStrata(catalog.StratumStored, column.Int)
	gains, unlistedGain := inStrata(catalog.Gain.Of("noise"), column.Float), inStrata(catalog.UnlistedGain.Of("noise"), column.Float)[0].Float
	sums, noise := map[column.Value]float64{}, valuesInFile(t, store, *segment.Base, column.Field{Name: "noise", Type: column.Float})
	for row, value := range valuesInFile(t, store, *segment.Base, field) {
		sums[value] += max(noise[row].Float, 0)
	}
	sampled := map[column.Value]int64{}
	for _, value := range valuesInFile(t, store, key.Heaviest.Sample, field) {
		sampled[value]++
	}
	for value, count := range truth {
		right := count <= key.Unlisted && sums[value] <= unlistedGain && sampled[value] == 0
		if h := slices.Index(listed, value); h >= 0 {
			right = sizes[h].Int == count && sampled[value] == stored[h].Int && sums[value] <= gains[h].Float && gains[h].Float <= 1.001*sums[value]
		}
		if !right || !value.Null && count > key.Most {
			t.Fatalf("%s: the list is wrong about %v, which has %d rows", field.Name, value, count)
		}
	}
}

func TestTablesShareTheSeedOfTheirKeys(t *testing.T) {
	store, err := blobs.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	seedOf := func(o Options) uint64 {
		summary, err := Build(t.Context(), store, o)
		if err != nil {
			t.Fatal(err)
		}
		return summary.Table.KeySeed
	}
	first := seedOf(Options{Table: "t", Keys: []string{"user"}, Sources: []string{"-"}, Format: "csv", Stdin: visitsByUser(10, 1, "")})
	seedOf(Options{Table: "u", Sources: []string{"-"}, Format: "csv", Stdin: visitsByUser(10, 1, "")})
	if second := seedOf(Options{Table: "u", Keys: []string{"page"}}); second != first {
		t.Errorf("the seeds are %d and %d", first, second)
	}
	if own := seedOf(Options{Table: "u", Seed: new(uint64(7))}); own != 7 {
		t.Errorf("--seed 7 gave the seed %d", own)
	}
}

func TestKeySamplesFollowEveryChange(t *testing.T) {
	store, err := blobs.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	keys := []string{"user", "page", "nothing"}
	check := func(summary *Summary, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(summary.Table.Keys, keys) {
			t.Fatalf("the keys are %q, not %q", summary.Table.Keys, keys)
		}
		checkKeySamples(t, store, summary.Table)
		if budget, _ := BudgetBytes(summary.Table, ""); float64(sampleBytes(summary.Table)) > budgetSlack*float64(budget) {
			t.Errorf("the samples take %d bytes of %d", sampleBytes(summary.Table), budget)
		}
	}
	o := Options{Table: "t", Sources: []string{"-"}, Format: "csv", Stdin: visitsByUser(30_000, 1, ""), Seed: new(uint64(1)), Budget: "200KB", Keys: []string{"USER", "page", "nothing", "user"}}
	check(Build(t.Context(), store, o))
	o.Keys, o.Append, o.Stdin = nil, true, visitsByUser(9000, 2, "")
	check(Build(t.Context(), store, o))
	o.Stdin = visitsByUser(300, 3, ".0") // the key becomes a float
	check(Build(t.Context(), store, o))
	check(Delete(t.Context(), store, Options{Table: "t"}, Deletion{Where: "user = 1 OR noise < 0.1"}))
	check(Compact(t.Context(), store, Options{Table: "t"}))
	for _, keys = range [][]string{{"page"}, {}} {
		check(Build(t.Context(), store, Options{Table: "t", Keys: keys}))
	}

	for want, o := range map[string]Options{
		"no such column":  {Table: "t", Keys: []string{"visitor"}},
		"needs base rows": {Table: "u", Keys: []string{"user"}, SamplesOnly: true, Sources: []string{"-"}, Format: "csv", Stdin: visitsByUser(10, 1, "")},
	} {
		if _, err := Build(t.Context(), store, o); !errors.Is(err, ErrOptions) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
