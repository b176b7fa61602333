package expr

import "testing"

// DuckDB lacks these. Each value is PostgreSQL's, for a timestamptz column and the zone UTC.
func TestPostgreSQLSpellings(t *testing.T) {
	checkValues(t, rowOf(t, map[string]string{"ts": "2024-03-05 17:08:09.012345", "i": "3", "s": "Hello wORLD-wide", "x": "5.35"}), map[string]string{
		`to_char(ts, 'YYYY-MM-DD"T"HH24:MI:SS.US')`:                                                       "2024-03-05T17:08:09.012345",
		`to_char(ts, 'FMDay, FMDD Mon yy HH12:MI am %')`:                                                  "Tuesday, 5 Mar 24 05:08 pm %",
		`to_char(ts, 'MONTH|dy|"Q"Q|IYYY-IW-ID|DDD|MS|TZH:TZM TZ')`:                                       "MARCH    |tue|Q1|2024-10-2|065|012|+00:00 UTC",
		`to_date('05 Dec 2000', 'DD Mon YYYY')`:                                                           "2000-12-05",
		`to_timestamp('2024-01-02 03:04:05.000006', 'YYYY-MM-DD HH24:MI:SS.US')`:                          "2024-01-02 03:04:05.000006",
		`ts AT TIME ZONE 'America/New_York'`:                                                              "2024-03-05 12:08:09.012345",
		`date_trunc('day', ts AT TIME ZONE 'Asia/Tokyo') AT TIME ZONE 'Asia/Tokyo'`:                       "2024-03-05 15:00:00",
		`ts > timestamp with time zone '2024-03-05 18:00:00 +01:00'`:                                      "true",
		`date_bin(INTERVAL '15 minutes', ts, TIMESTAMP '2001-01-01 00:02:30')`:                            "2024-03-05 17:02:30",
		`date_trunc('hour', ts) + INTERVAL '5 min' * floor(extract(minute FROM ts) / 5)`:                  "2024-03-05 17:05:00",
		`ts::date - (i || ' days')::interval`:                                                             "2024-03-02 00:00:00",
		`ts::date + '1 days 0.000000 seconds'::interval`:                                                  "2024-03-06 00:00:00",
		`'2024-03-05 +01'::date`:                                                                          "2024-03-05",
		`i = ANY('{1,3}') AND i <> ALL(ARRAY[4]) AND NOT i = ANY('{}')`:                                   "true",
		`s ~* 'world' AND s ~~ 'H%' AND s !~~* 'x%'`:                                                      "true",
		`substring(s FROM 'w([A-Z]+)') || substring(s FROM 'l+') || coalesce(substring(s FROM 'z'), '-')`: "ORLDll-",
		`initcap(s) || lpad(btrim('xax', 'x'), 2)`:                                                        "Hello World-Wide a",
		`quote_ident('a') || quote_ident('Ab') || quote_ident('select') || quote_literal('i''s')`:         `a"Ab""select"'i''s'`,
		`concat_ws(',', pg_typeof(i), pg_typeof(x), pg_typeof(x::numeric(5, 1)), pg_typeof(NULL))`:        "bigint,double precision,numeric,unknown",
		`width_bucket(x, 0.024, 10.06, 5) || ' ' || width_bucket(x, 10, 6, 2)`:                            "3 3",
	})
}
