package estimate

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"testing"
)

func readSurvey(t *testing.T, name string) [][]string {
	file, err := os.Open("../../../shared/data/survey/" + name)
	if err != nil {
		t.Skip("the survey data in ../shared is absent")
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return records[1:]
}

func number(t *testing.T, text string) float64 {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

// allProducts relates every pair of terms, and returns the width of the moments.
func allProducts(terms int) (products []Product, width int) {
	for a := range terms {
		for b := a; b < terms; b++ {
			products = append(products, Product{a, b, terms + len(products)})
		}
	}
	return products, terms + len(products)
}

func addRow(moments, terms []float64, products []Product) {
	for k, value := range terms {
		moments[k] += value
	}
	for _, p := range products {
		moments[p.At] += terms[p.A] * terms[p.B]
	}
}

// The expected figures are those of Lumley's R package survey, for its stratified sample of schools.
func TestEstimatesAndStandardErrorsEqualSurvey(t *testing.T) {
	const api00, api99, enroll = 0, 1, 2
	all := func([]string) bool { return true }
	awarded := func(school []string) bool { return school[5] == "Yes" }
	learners := func(school []string) bool { return number(t, school[6]) > 50 }
	mean := func(m int) func(*Evidence) Estimate { return func(e *Evidence) Estimate { return e.Mean(m) } }
	total := func(e *Evidence) Estimate { return e.Sum(enroll, 0) }
	quantities := map[string]struct {
		domain    func(school []string) bool
		statistic func(*Evidence) Estimate
	}{
		"avg(api00)":                       {all, mean(api00)},
		"sum(enroll)":                      {all, total},
		"sum(api00)/sum(api99)":            {all, func(e *Evidence) Estimate { return e.Over(e.Sum(api00, 0), e.Sum(api99, 0)) }},
		"avg(api00) WHERE awards = 'Yes'":  {awarded, mean(api00)},
		"sum(enroll) WHERE awards = 'Yes'": {awarded, total},
		"count(*) WHERE ell > 50":          {learners, func(e *Evidence) Estimate { return e.Count(api00) }},
		"avg(enroll) WHERE ell > 50":       {learners, mean(enroll)},
	}
	products, width := allProducts(6)
	schools, expected := readSurvey(t, "apistrat.csv"), readSurvey(t, "expected.csv")
	if len(expected) != len(quantities) {
		t.Fatalf("%d figures are expected, and %d computed", len(expected), len(quantities))
	}
	for _, want := range expected {
		draws, moments := map[string]Draw{}, map[string][]float64{}
		for _, school := range schools {
			stratum := school[0]
			if draws[stratum] = (Draw{Size: number(t, school[1]), Drawn: draws[stratum].Drawn + 1}); moments[stratum] == nil {
				moments[stratum] = make([]float64, width)
			}
			if quantities[want[0]].domain(school) {
				addRow(moments[stratum], []float64{1, number(t, school[2]), 1, number(t, school[3]), 1, number(t, school[4])}, products)
			}
		}
		e := &Evidence{Totals: NewTotals(6, products)}
		for stratum, draw := range draws {
			e.Add(draw, moments[stratum])
		}
		x := quantities[want[0]].statistic(e)
		for i, got := range []float64{x.Value, math.Sqrt(e.Variance(x))} {
			if figure := number(t, want[1+i]); math.Abs(got-figure) > 1e-9*figure { // ten digits are given
				t.Errorf("%s: got %.10g, want %s", want[0], got, want[1+i])
			}
		}
	}
}
