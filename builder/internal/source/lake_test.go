package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

func writeAll(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, content := range files {
		write(t, folder, name, content)
	}
	return folder
}

func TestRotatedFilesAreReadAndOthersNamed(t *testing.T) {
	folder := writeAll(t, map[string]string{
		"app.json": `{"n":1}`, "app.json.1": `{"n":2}`, "app.json.2.gz": gzipped(t, `{"n":3}`), "app.json-20240131": `{"n":4}`,
		"app.json.bz2": "x", "_old/a.json": "x", "_SUCCESS": "x", ".app.json.crc": "x", "empty": "",
	})
	example{want: "n:int / 1 / 4 / 2 / 3"}.checkFiles(t, folder)
	listing, err := List(t.Context(), []string{folder})
	must(t, err)
	if want := fmt.Sprintf("passed over %[1]s/_old/a.json, %[1]s/app.json.bz2;", folder); len(listing.Notes) != 1 || !strings.HasPrefix(listing.Notes[0], want) {
		t.Errorf("got the notes %q, want %q", listing.Notes, want)
	}
	_, err = List(t.Context(), []string{writeAll(t, map[string]string{"a.txt": "x"})})
	if wantError(t, err, "a.txt"); !errors.Is(err, ErrNoFiles) {
		t.Errorf("got %v", err)
	}
}

func TestHivePartitions(t *testing.T) {
	for _, e := range []example{
		{file: "day=2024-01-02/p.csv", want: "n:int|day:date / 1|2024-01-02"},
		{file: "year=2024/month=01/000000_0", want: "n:int|year:int|month:int / 1|2024|1"},
		{file: "zip=00501/p.csv", want: "n:int|zip:string / 1|00501", note: `"zip" is text`},
		{file: "a%20b=x%2Fy+100%/p.csv,a%20b=x%3Dy%20z/p.csv", want: "n:int|a b:string / 1|x%2Fy+100% / 1|x=y z"},
		{file: "k=1/p.csv,k=NULL/p.csv,k=__HIVE_DEFAULT_PARTITION__/p.csv", want: "n:int|k:int / 1|1 / 1|∅ / 1|∅"},
		{file: "k=01/p.csv,k=x/p.csv", want: "n:int|k:string / 1|01 / 1|x", note: `"k" is text`},
		{file: "_land=NA/sex=f/p.csv", want: "n:int|_land:string|sex:string / 1|NA|f"},
		{file: "k=1/p.csv,p.csv", want: "n:int|k:int / 1|1 / 1|∅", note: `no column "k"`},
		{file: "N=5/p.csv", want: "n:int / 1", note: "read from the file, and not from its path"},
		{file: "Trial (n=5)/p.csv", want: "n:int / 1"},
		{file: "k=07/p.csv", options: Options{Types: types{"k": column.String}}, want: "n:int|k:string / 1|07"},
		{file: "k=x/p.csv", options: Options{Types: types{"k": column.Int}}, fails: `the partition "k" is "x", which is no int`},
		{file: "k=1/p.csv", options: Options{Legacy: true}, want: "n:int / 1", note: "build the table again"},
	} {
		files := map[string]string{}
		for name := range strings.SplitSeq(e.file, ",") {
			files[name] = "n\n1\n"
		}
		e.checkFiles(t, writeAll(t, files))
	}
}

func TestHivePartitionsAgainstDuckDB(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "t")
	duck(t, fmt.Sprintf(`COPY (SELECT i, DATE '2024-01-01' + (i %% 2)::INT AS day, ['a/b=c', 'é %%', NULL][i %% 3 + 1] AS k, i %% 4 - 1 AS n FROM range(24) AS r(i))
		TO '%s' (FORMAT parquet, PARTITION_BY (day, k, n))`, folder))
	got, err := read(t, Options{}, folder)
	must(t, err)
	got.compare(t, fmt.Sprintf("'%s/**/*.parquet'", folder))
}

func TestAPartitionIsPartOfAFilesIdentity(t *testing.T) {
	files, err := expand(t.Context(), []string{writeAll(t, map[string]string{"k=a%2F b/m=1/p.csv": "n\n1\n", "k=c/m=1/p.csv": "n\n1\n"})})
	must(t, err)
	first, err := files[0].Digest(t.Context())
	must(t, err)
	second, err := files[1].Digest(t.Context())
	if must(t, err); first == second || !SameContent(first, second) {
		t.Errorf("got the digests %q and %q", first, second)
	}
	found, err := Find(t.Context(), files[1].Location, first)
	if must(t, err); fmt.Sprint(found.partitions) != "[{k a/ b} {m 1}]" {
		t.Errorf("the digest gave back the partitions %v", found.partitions)
	}
}

const (
	deltaSchema   = `{"type":"struct","fields":[{"name":"V","type":"long"},{"name":"zip","type":"string"},{"name":"added","type":"decimal(10,2)"}]}`
	deltaProtocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}` + "\n"
)

func deltaMetadata(configuration string) string {
	schema, _ := json.Marshal(deltaSchema) // a string always marshals
	return fmt.Sprintf(`{"metaData":{"format":{"provider":"parquet"},"schemaString":%s,"partitionColumns":["zip"],"configuration":{%s}}}`+"\n", schema, configuration)
}

func deltaAdd(path, zip string) string {
	return fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{"zip":%s}}}`+"\n", path, zip)
}

func deltaRemove(path string) string { return fmt.Sprintf(`{"remove":{"path":%q}}`+"\n", path) }

func commitName(version int) string { return fmt.Sprintf("t/_delta_log/%020d.json", version) }

// deltaFiles is a table t whose live rows add up to 60, beside a removed 30 and a 1,000 that was never committed.
func deltaFiles(t *testing.T) map[string]string {
	type withBookkeeping struct {
		V      int64
		Change string `parquet:"_change_type"`
	}
	return map[string]string{
		"t/zip=9/a b.parquet": oneColumn(t, 10), "t/b.parquet": parquetOf(t, []withBookkeeping{{V: 20}}), "t/c.parquet": oneColumn(t, 30),
		"t/x/d": oneColumn(t, 30), "t/orphan.parquet": oneColumn(t, 1000),
		commitName(0): deltaProtocol + deltaMetadata("") + deltaAdd("zip=9/a%20b.parquet", `"10001"`) + deltaAdd("b.parquet", "null") + deltaAdd("c.parquet", `""`),
		commitName(1): `{"commitInfo":{}}` + "\n" + deltaAdd("x/d", `"NULL"`) + deltaRemove("./c.parquet"),
	}
}

const deltaRows = "V:int|zip:string|added:decimal(18,2) / 20|∅|∅ / 30|NULL|∅ / 10|10001|∅"

func TestDeltaTable(t *testing.T) {
	folder := writeAll(t, deltaFiles(t))
	example{want: deltaRows}.checkFiles(t, folder+"/t")
	example{want: deltaRows}.checkFiles(t, folder)
	example{want: "V:int|zip:string|added:decimal(18,2) / 20|∅|∅"}.checkFiles(t, folder+"/t/*.parquet")
	example{want: "V:int|zip:string|added:decimal(18,2) / 10|10001|∅"}.checkFiles(t, folder+"/t/zip=9")
	example{want: "V:int / 30"}.checkFiles(t, folder+"/t/c.parquet")
	listing, err := List(t.Context(), []string{folder + "/t/zip=9"})
	if must(t, err); !listing.IsRemoved(folder+"/t/c.parquet") || listing.IsRemoved(folder+"/t/b.parquet") || listing.IsRemoved(folder+"/tt/c.parquet") {
		t.Error("only c.parquet was removed")
	}
	write(t, folder, commitName(2), deltaRemove("file://"+folder+"/t/b.parquet")+deltaRemove("x/d")+deltaRemove("zip=9/a%20b.parquet"))
	if _, err := List(t.Context(), []string{folder + "/t"}); !errors.Is(err, ErrNoFiles) {
		t.Errorf("a table without live files gave %v", err)
	}
}

func TestFilesThatAShellListedFromATableGetANote(t *testing.T) {
	for marker, want := range map[string]string{
		commitName(0): "Delta table", "t/.hoodie/hoodie.properties": "a Hudi table", "t/metadata/v1.metadata.json": "an Iceberg table", "t/other": "",
	} {
		folder := writeAll(t, map[string]string{marker: "x", "t/data/a.parquet": "x", "t/data/b.parquet": "x"})
		listing, err := List(t.Context(), []string{folder + "/t/data/a.parquet", folder + "/t/data/b.parquet"})
		must(t, err)
		if got := strings.Join(listing.Notes, "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("beside %s: got the notes %q, want %q", marker, got, want)
		}
	}
}

func TestWhatADeltaTableIsRefusedFor(t *testing.T) {
	features := func(name string) string {
		return `{"protocol":{"minReaderVersion":3,"readerFeatures":["` + name + `"]}}` + "\n"
	}
	withVector := `{"add":{"path":"b.parquet","deletionVector":{"storageType":"u"}}}` + "\n" + deltaRemove("b.parquet")
	for _, c := range []struct{ name, content, want string }{
		{commitName(2), features("deletionVectors"), ""},
		{commitName(2), features("deletionVectors") + withVector, "deletion vectors"},
		{commitName(2), features("typeWidening"), `the feature "typeWidening"`},
		{commitName(2), `{"protocol":{"minReaderVersion":4}}`, "reader version 4"},
		{commitName(2), deltaMetadata(`"delta.columnMapping.mode":"name"`), "column mapping"},
		{commitName(2), deltaAdd("../other.parquet", "null"), "outside its folder"},
		{commitName(2), deltaAdd("gone.parquet", "null"), "lacks its file gone.parquet"},
		{commitName(2), `{"add":{"pa`, "00002.json: unexpected EOF"},
		{commitName(3), "", "lacks version 2"},
		{commitName(0), deltaProtocol, "lacks the protocol or the metaData"},
	} {
		files := deltaFiles(t)
		files[c.name] = c.content
		example{want: deltaRows, fails: c.want}.checkFiles(t, writeAll(t, files)+"/t")
	}
}

func TestDeltaCheckpoints(t *testing.T) {
	// DuckDB turns lines of actions into rows with the checkpoint's schema.
	const columns = `{add: 'STRUCT(path TEXT, partitionValues MAP(TEXT, TEXT))', remove: 'STRUCT(path TEXT)', sidecar: 'STRUCT(path TEXT)', protocol: 'STRUCT(minReaderVersion INT, readerFeatures TEXT[])',
		metaData: 'STRUCT(format STRUCT(provider TEXT), schemaString TEXT, partitionColumns TEXT[], configuration MAP(TEXT, TEXT))'}`
	head := deltaProtocol + deltaMetadata(`"k":"v"`)
	adds := deltaAdd("zip=9/a%20b.parquet", `"10001"`) + deltaAdd("b.parquet", "null") + deltaAdd("c.parquet", `""`) + deltaRemove("orphan.parquet")
	const version0, version1 = "00000000000000000000.checkpoint", "00000000000000000001.checkpoint"
	for name, checkpoints := range map[string]map[string]string{
		"classic":  {version0 + ".parquet": head + adds, version1 + ".0000000001.0000000002.parquet": head},
		"in parts": {version0 + ".0000000001.0000000002.parquet": adds, version0 + ".0000000002.0000000002.parquet": head},
		"sidecars": {version0 + ".80a083e8.json": head + `{"sidecar":{"path":"s.parquet"}}`, "_sidecars/s.parquet": adds},
	} {
		t.Run(name, func(t *testing.T) {
			folder := writeAll(t, deltaFiles(t))
			must(t, os.Remove(filepath.Join(folder, commitName(0))))
			var sql string
			for name, actions := range checkpoints {
				if path := write(t, folder, "t/_delta_log/"+name, actions); strings.HasSuffix(name, ".parquet") {
					sql += fmt.Sprintf("COPY (FROM read_json('%s', columns = %s)) TO '%s';", write(t, t.TempDir(), "a.json", actions), columns, path)
				}
			}
			duck(t, sql)
			example{want: deltaRows}.checkFiles(t, folder+"/t")
		})
	}
}

func TestIcebergAndHudiAreRefused(t *testing.T) {
	for marker, want := range map[string]string{"t/metadata/00001-9c12d441.metadata.json": "an Iceberg table", "t/metadata/v2.metadata.json": "an Iceberg table", "t/.hoodie/hoodie.properties": "a Hudi table"} {
		folder := writeAll(t, map[string]string{marker: "{}", "t/data/a.parquet": oneColumn(t, 1), "other/a.parquet": oneColumn(t, 2)})
		for _, pattern := range []string{"", "/t", "/t/data", "/**/*.parquet"} {
			example{fails: want}.checkFiles(t, folder+pattern)
		}
		example{want: "V:int / 2"}.checkFiles(t, folder+"/other")
	}
}
