package server_test

import "testing"

func TestNumericWithoutAScaleKeepsItsDigits(t *testing.T) {
	conn := start(t).connect()
	script(t, conn,
		[2]string{"SELECT round(0.00496::numeric, 2), round(CAST(1 / 3 AS decimal), 5), 1e17::NUMERIC > 0, 0.126::numeric(5, 2)", "0|0.33333|t|0.13"},
		[2]string{"SELECT x.numeric FROM (SELECT 1 AS numeric) x", "1"})

	var x float64
	check(t, conn.QueryRow(t.Context(), "SELECT $1::numeric", "0.00012").Scan(&x))
	equal(t, "a parameter", x, 0.00012)
}

func TestBackslashEscapesInLike(t *testing.T) {
	conn := start(t).connect()
	script(t, conn,
		[2]string{`SELECT 'a_b' LIKE 'a\_b', 'axb' LIKE 'a\_b'::text, '5%' NOT ILIKE '%' || lower('\%') AND true, ('a\' LIKE 'a\\')`, "t|f|f|t"},
		[2]string{`SELECT 'a\_' LIKE 'a\!_' ESCAPE '!'`, "t"})

	var escaped, plain bool
	check(t, conn.QueryRow(t.Context(), "SELECT 'A_B' LIKE upper($1), 'abc' LIKE $2 || '%'", `a\_b`, "ab").Scan(&escaped, &plain))
	equal(t, "parameters", [2]bool{escaped, plain}, [2]bool{true, true})
}
