package tier

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestSegmentsStayFewAndRowsAreSeldomRewritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, size := range map[string]func(i int) int64{
		"equal":     func(int) int64 { return 1000 },
		"uneven":    func(int) int64 { return 1 + int64(1000*random.ExpFloat64()) },
		"growing":   func(i int) int64 { return int64(100 + i) },
		"shrinking": func(i int) int64 { return int64(10_100 - i) },
		"bursts":    func(i int) int64 { return 1 + 1000*int64(max(0, i%8-6)) },
	} {
		var segments []int64
		var total, rewritten int64
		for i := range 10_000 {
			rest := append(segments, size(i))
			total, segments = total+rest[len(rest)-1], nil
			for _, length := range Merges(rest) {
				var rows int64
				for _, n := range rest[:length] {
					rows += n
				}
				if segments, rest = append(segments, rows), rest[length:]; length > 1 {
					rewritten += rows
				}
			}
			if len(rest) > 0 || len(segments) > 48 {
				t.Fatalf("%s: after %d appends there are %d segments, and %d in no run", name, i+1, len(segments), len(rest))
			}
		}
		// 3 to the ninth power is more than the number of appends, and most merges gain twice that factor.
		if rewritten > 6*total {
			t.Errorf("%s: a row is rewritten %.1f times", name, float64(rewritten)/float64(total))
		}
	}
}

func TestEachPeriodLiesWithinThoseOfTheLevelsBefore(t *testing.T) {
	for day := int64(-800_000); day < 800_000; day += 37 {
		outer := levels[0].around(day)
		for i, level := range levels[1:] {
			p := level.around(day)
			if p.First > day || p.Last < day || p.First < outer.First || p.Last > outer.Last || level.around(p.First) != p || level.around(p.Last) != p {
				t.Fatalf("level %d puts day %d in %v, within %v", i+1, day, p, outer)
			}
			outer = p
		}
	}
}

func daily(first, last, count int64) (all []Rows) {
	for day := first; day <= last; day++ {
		all = append(all, Rows{Days{day, day}, count})
	}
	return all
}

func TestPeriodsOfAYear(t *testing.T) {
	first, last := dayOf(2025, time.January, 1), dayOf(2025, time.December, 31)
	all := daily(first, last, 1000)
	for few, want := range map[int64]int{
		1:       23 + 2 + 8, // half months, two of four days, and single days from the 24th
		31_000:  12,
		365_000: 1,
	} {
		periods, fits := Periods(all, Recent(all, last), few)
		if got := len(slices.Compact(periods)); got != want || slices.Contains(fits, false) {
			t.Errorf("with %d rows as few, there are %d periods, want %d", few, got, want)
		}
	}
}

func TestStrayDatesNeitherEndTheWeekNorJoinPeriods(t *testing.T) {
	today := dayOf(2025, time.June, 30)
	all := append(daily(today-99, today, 1000), Rows{Days{today + 30_000, today + 30_000}, 1}, Rows{Days{0, today - 50}, 500})
	recent := Recent(all, today+200)
	if recent != (Days{today - 6, today}) {
		t.Errorf("the recent days are %v, and the newest is %d", recent, today)
	}
	periods, fits := Periods(all, recent, 1)
	if fits[101] || !fits[100] || periods[100].Overlaps(Days{0, today}) || periods[99] != (Days{today, today}) {
		t.Errorf("the last periods are %v, of which these fit: %v", periods[99:], fits[99:])
	}
}
