package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// table is Markdown that is printed row by row, so a failure keeps the rows before it.
type table struct{ out io.Writer }

func (b *bench) table(title string, columns ...string) table {
	fmt.Fprintf(b.out, "\n### %s\n\n", title)
	t := table{b.out}
	t.row(columns...)
	fmt.Fprintf(b.out, "|---|%s\n", strings.Repeat("--:|", len(columns)-1))
	return t
}

func (t table) row(cells ...string) { fmt.Fprintf(t.out, "| %s |\n", strings.Join(cells, " | ")) }

// digits rounds to three significant digits, without an exponent.
func digits(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func duration(d time.Duration) string {
	if d >= time.Second {
		return digits(d.Seconds()) + " s"
	}
	return digits(1000*d.Seconds()) + " ms"
}

func ratio[T time.Duration | int64](a, b T) string { return digits(float64(a)/float64(b)) + "×" }

func percent(share float64) string { return digits(100*share) + "%" }

func size(bytes int64) string { return digits(float64(bytes)/1e6) + " MB" }

func count(n int64) string { return humanize.Comma(n) }

func queryName(i int) string { return "Q" + strconv.Itoa(i+1) }
