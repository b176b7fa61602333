package demo

import (
	"bufio"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
)

const seed = 20_130_415

var (
	columns = []column.Field{
		{Name: "day", Type: column.Date}, {Name: "country", Type: column.String}, {Name: "device", Type: column.String},
		{Name: "status", Type: column.Int}, {Name: "latency_ms", Type: column.Float}, {Name: "revenue", Type: column.Float},
	}
	// Each value is rarer than the one before; Iceland has about one row in 3,000.
	countries = []string{"India", "USA", "Brazil", "Japan", "Germany", "Kenya", "Peru", "Iceland"}
	devices   = []string{"phone", "laptop", "tablet", "tv"}
)

// writeRequests writes a year of web requests as CSV, skewed as real logs are:
// rare groups, a long tail of latencies, and revenue that is mostly zero.
func writeRequests(w io.Writer, rows int) error {
	out := bufio.NewWriterSize(w, 1<<20)
	out.WriteString("day,country,device,status,latency_ms,revenue\n")
	random := rand.New(rand.NewPCG(seed, 0))
	geometric := func(n int, odds float64) (i int) {
		for i < n-1 && random.Float64() < odds {
			i++
		}
		return i
	}
	var days [365]string
	for i := range days {
		days[i] = time.Date(2025, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	var line []byte
	for row := range rows {
		country, device := geometric(len(countries), 0.32), geometric(len(devices), 0.4)
		status := [...]string{"200", "404", "500"}[geometric(3, 0.15)]
		latency := math.Exp(3.8 + 0.12*float64(country) + 0.1*float64(device) + 0.6*random.NormFloat64())
		var revenue float64
		if random.Float64() < 0.3 {
			revenue = 4 * math.Pow(1-random.Float64(), -1/2.5)
		}
		line = line[:0]
		for _, text := range [...]string{days[int64(row)*int64(len(days))/int64(rows)], countries[country], devices[device], status} {
			line = append(append(line, text...), ',')
		}
		line = append(strconv.AppendFloat(line, latency, 'f', 1, 64), ',')
		line = append(strconv.AppendFloat(line, revenue, 'f', 2, 64), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
