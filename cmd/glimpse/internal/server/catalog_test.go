package server_test

import (
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server"
)

func TestCatalogDescribesTheStore(t *testing.T) {
	conn := start(t).connect()
	script(t, conn,
		[2]string{"SELECT table_schema, table_name, table_type FROM information_schema.tables ORDER BY 2", "public|events|BASE TABLE\npublic|kinds|BASE TABLE"},
		[2]string{"SELECT data_type, numeric_scale FROM information_schema.columns WHERE table_name = 'kinds' ORDER BY ordinal_position",
			"bigint|0\ntext|NULL\ndouble precision|NULL\nnumeric|2\nboolean|NULL\ndate|NULL\ntimestamp with time zone|NULL"},
		[2]string{"SELECT attrelid::regclass, atttypid::regtype, pg_catalog.format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'public.kinds'::regclass AND attnum = 4",
			"kinds|numeric|numeric(18,2)"},
		[2]string{"SELECT relname, reltuples FROM pg_catalog.pg_class WHERE relname ~ 'ven' AND pg_table_is_visible(oid)", "events|150000"},
		[2]string{"SELECT count(*) FROM pg_index", "0"},
		[2]string{"SELECT unnest(i.indkey), anything(c.oid) FROM pg_class c JOIN pg_index i ON i.indrelid = c.oid", ""},
		[2]string{"SELECT to_regclass('nope') IS NULL, current_schema, current_database(), has_table_privilege('kinds', 'INSERT')", "t|public|glimpse|f"},
		[2]string{"SELECT format('%I.%I is %s%% %L %L', 'public', 'a b', 5, 'it''s', NULL), pg_typeof(id), user = current_user FROM (SELECT oid AS id FROM pg_am UNION SELECT 1) x LIMIT 1",
			`public."a b" is 5% 'it''s' NULL|bigint|t`},
		[2]string{"SELECT format('%s %s', 1)", "0A000"},
		[2]string{`SELECT pg_relation_size(format('%I.%I', schemaname, tablename)) = pg_relation_size('kinds'), pg_relation_size(tablename) > 0
			FROM pg_tables WHERE tablename = 'kinds'`, "t|t"},
		[2]string{"SELECT 'nope'::regclass", "42P01"},
		[2]string{"SELECT public.kinds.id, current_schema() FROM public.kinds WHERE name ~ 'O.*'", "2|public"})

	var columns int
	check(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > $2", "events", 1).Scan(&columns))
	equal(t, "with parameters", columns, 4)
}

func TestCatalogListsViews(t *testing.T) {
	views := map[string]string{"names": "SELECT table_name FROM information_schema.tables", "broken": "SELECT nope"}
	r := start(t, func(o *server.Options) { o.Query.Views = views })
	const listed = `"views":[{"name":"broken","columns":[]},{"name":"names","columns":[{"name":"table_name","type":"string"}]}]`
	if _, body := r.request("GET /tables", ""); !strings.Contains(body, listed) {
		t.Errorf("GET /tables lacks %s: %s", listed, body)
	}
	script(t, r.connect(),
		[2]string{"SELECT * FROM public.names ORDER BY 1", "broken\nevents\nkinds\nnames"},
		[2]string{"SELECT attname FROM pg_attribute WHERE attrelid = 'names'::regclass", "table_name"},
		[2]string{"SELECT viewname FROM pg_views", "broken\nnames"})
}

func TestDecimalOfAViewIsNumeric(t *testing.T) {
	script(t, start(t, func(o *server.Options) {
		o.Query.Views = map[string]string{"v": "SELECT id::decimal(9, 2) AS d FROM kinds"}
	}).connect(),
		[2]string{"SELECT data_type, numeric_scale FROM information_schema.columns WHERE table_name = 'v'", "numeric|NULL"})
}

func TestTableOfTheStoreHidesOneOfTheCatalog(t *testing.T) {
	own, err := blobs.Open(t.Context(), t.TempDir())
	check(t, err)
	check(t, build(own, builder.Options{Table: "pg_stats"}, "version,name\n7,pg_index\n"))
	script(t, startOn(t, own).connect(), [2]string{"SELECT version, name FROM pg_stats", "7|pg_index"}, [2]string{"SELECT oid FROM pg_catalog.pg_stats", ""})
}

// Grafana itself is untested. This SQL has the shapes that its macros and its query builder write.
func TestSQLInGrafanasShapes(t *testing.T) {
	const onSearchPath = `quote_ident(table_schema) IN (SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END
		FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
		array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS i, string_to_array(current_setting('search_path'), ',') s)`
	script(t, start(t).connect(),
		[2]string{`SELECT floor(extract(epoch from at)/3600)*3600 AS "time", avg(score) FROM kinds
			WHERE at BETWEEN '2024-01-31T00:00:00Z' AND '2024-01-31T05:30:00.123Z' GROUP BY 1 ORDER BY 1`, "1706677200|1.5"},
		[2]string{`SELECT at AS "time", extract(epoch from at) AS "time" FROM kinds WHERE at >= '2024-01-01T00:00:00Z'`, "2024-01-31 05:00:00.25+00|1706677200.25"},
		[2]string{`SELECT floor((id)/2)*2 AS "time" FROM kinds WHERE id >= 2 AND id <= 3`, "2\n2"},
		[2]string{"SELECT current_setting('server_version_num')::int/100 as version", "1600"},
		[2]string{"SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'", ""},
		[2]string{`SELECT quote_ident(table_name) AS "table" FROM information_schema.tables WHERE ` + onSearchPath, "events\nkinds"},
		[2]string{`SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns WHERE ordinal_position = 2 AND
			CASE WHEN array_length(parse_ident('events'), 1) = 2
			THEN quote_ident(table_schema) = (parse_ident('events'))[1] AND quote_ident(table_name) = (parse_ident('events'))[2]
			ELSE quote_ident(table_name) = 'events' AND ` + onSearchPath + ` END`, "city|text"})
}
