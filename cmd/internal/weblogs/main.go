// Weblogs writes the made-up logs of docs/tutorial.md, the same on every run:
//
//	go run ./cmd/internal/weblogs FOLDER
//
// FOLDER gets two weeks of requests under logs/, one more day under incoming/, and pages.csv.
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

const (
	days       = 15
	rowsPerDay = 30_000
	users      = 100_000
	pages      = 200
)

var (
	firstDay = time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC)
	// Each country sends about a quarter as many requests as the one before, and waits longer.
	countries = []string{"India", "USA", "Brazil", "Germany", "Kenya", "Iceland"}
	teams     = []string{"search", "catalog", "checkout", "account"}
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: weblogs FOLDER")
		os.Exit(2)
	}
	if err := writeAll(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func writeAll(folder string) error {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range days {
		day, subfolder := firstDay.AddDate(0, 0, i), "logs"
		if i == days-1 {
			subfolder = "incoming"
		}
		if err := write(filepath.Join(folder, subfolder, day.Format(time.DateOnly)+".jsonl"), requests(random, day)); err != nil {
			return err
		}
	}
	owners := []byte("path,team\n")
	for page := range pages {
		owners = fmt.Appendf(owners, "/page/%d,%s\n", page, teams[page%len(teams)])
	}
	return write(filepath.Join(folder, "pages.csv"), owners)
}

func write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}

func requests(random *rand.Rand, day time.Time) (lines []byte) {
	busyFirst := func(n int) int { return int(float64(n) * math.Pow(random.Float64(), 3)) }
	for i := range rowsPerDay {
		at := day.Add(time.Duration(i) * (24 * time.Hour / rowsPerDay))
		country := min(int(random.ExpFloat64()/math.Log(4)), len(countries)-1)
		page, status := busyFirst(pages), 200
		if random.IntN(20) == 0 {
			status = 500
		}
		ms := math.Exp(3.5 + 0.15*float64(country) + 0.2*float64(page%len(teams)) + 0.6*random.NormFloat64())
		lines = fmt.Appendf(lines, `{"ts":%q,"user_id":%d,"country":%q,"path":"/page/%d","http":{"status":%d,"ms":%.1f}}`+"\n",
			at.Format(time.RFC3339), 1+busyFirst(users), countries[country], page, status, ms)
	}
	return lines
}
