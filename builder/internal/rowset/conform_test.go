package rowset

import (
	"slices"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

func TestMatch(t *testing.T) {
	have := []column.Field{{Name: "id", Type: column.Int}, {Name: "price", Type: column.Decimal(2)}, {Name: "empty", Type: column.String}}
	want := []column.Field{{Name: "PRICE", Type: column.Float}, {Name: "id", Type: column.Decimal(1)}, {Name: "empty", Type: column.Date}, {Name: "new", Type: column.Int}}
	if got, err := Match(have, want); err != nil || !slices.Equal(got, []int{1, 0, -1, -1}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, narrower := range []column.Type{column.Int, column.Decimal(1), column.String} {
		if _, err := Match(have, []column.Field{{Name: "price", Type: narrower}}); err == nil {
			t.Errorf("a decimal of scale 2 supplies %s", narrower)
		}
	}
}
