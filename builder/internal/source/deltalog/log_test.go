package deltalog

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhichFilesAreReplayed(t *testing.T) {
	const zeros = "0000000000000000000" // all but the last digit of a version
	for names, want := range map[string]string{
		"1.json 0.json 1.crc 0.1.compacted.json":                       "[] [0.json 1.json]",
		"0.json 1.json 1.checkpoint.parquet 2.json":                    "[1.checkpoint.parquet] [2.json]",
		"3.checkpoint.80a083e8.json":                                   "[3.checkpoint.80a083e8.json] []",
		"1.checkpoint.01.02.parquet 1.checkpoint.02.02.parquet 2.json": "[1.checkpoint.01.02.parquet 1.checkpoint.02.02.parquet] [2.json]",
		"0.json 0.checkpoint.01.02.parquet 0.checkpoint.02.03.parquet": "[] [0.json]",
		"0.json 0.checkpoint.parquet.tmp":                              "[] [0.json]",
		"1.json 2.json":                                                "its log lacks version 0, and no checkpoint covers that",
		"1.checkpoint.parquet 3.json":                                  "its log lacks version 2, and no checkpoint covers that",
		"0.crc":                                                        "its log has no commit",
	} {
		checkpoint, commits, err := plan(strings.Fields("_last_checkpoint " + zeros + strings.ReplaceAll(names, " ", " "+zeros)))
		got := strings.ReplaceAll(fmt.Sprint(checkpoint, commits), zeros, "")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}
