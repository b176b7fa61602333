package service

import "testing"

func TestBoundKeepsEveryPartOfAClause(t *testing.T) {
	for clause, want := range map[string]string{
		"":                                   "",
		"error within 5 % at confidence 99%": "WITH ERROR 5% CONFIDENCE 99%",
		"SAMPLE WITH ERROR 0.05 OR ABSOLUTE 2 WITHIN 2 SECONDS": "WITH ERROR 0.05 OR ABSOLUTE 2 WITHIN 2 SECONDS",
		"WITHIN 1 second CONFIDENCE 90 JOINT USING bernstein":   "WITHIN 1 SECOND CONFIDENCE 90 JOINT USING BERNSTEIN",
	} {
		if bound, err := ParseBound(clause); err != nil || bound.Clause() != want {
			t.Errorf("%q gives %q, %v", clause, bound.Clause(), err)
		}
	}
}

func TestBadSettingLeavesTheBound(t *testing.T) {
	for _, setting := range [][2]string{{"error", "5"}, {"error", "5% CONFIDENCE 50%"}, {"error", "'5%'"}, {"confidence", "100%"}, {"within", "50"}, {"within", "-1s"}} {
		bound := Bound{Error: "1%"}
		if err := bound.Set(setting[0], setting[1]); err == nil || bound != (Bound{Error: "1%"}) {
			t.Errorf("%q gives %+v, %v", setting, bound, err)
		}
	}
}

func TestOnlyAMarkedCommentSetsTheBound(t *testing.T) {
	const unchanged = "WITH ERROR 1%"
	for sql, want := range map[string]string{
		"/* glimpse: WITH ERROR 5% */ SELECT 1":           "WITH ERROR 5%",
		"SELECT /*+ WITHIN 2 SECONDS */ 1":                "WITHIN 2 SECONDS",
		"-- a note\nSELECT 1 --GLIMPSE: error 10 percent": "WITH ERROR 10 PERCENT",
		"/* glimpse: exact */ SELECT 1":                   "",
		"SELECT 1 -- WITH ERROR 5%":                       unchanged,
		"SELECT /*+ SeqScan(t) */ 1":                      unchanged,
		"SELECT '/* glimpse: WITH ERROR 50% */'":          unchanged,
	} {
		if got, err := (Bound{Error: "1%"}).ClauseFor(sql); err != nil || got != want {
			t.Errorf("%q gives %q, %v", sql, got, err)
		}
	}
}
