package parquetfile

import (
	"slices"
	"testing"
)

func TestDictionaryIndexes(t *testing.T) {
	for _, c := range []struct {
		name, data string // the width, then the runs
		want       []int32
	}{
		{"a repeat, then packed values", "\x02\x04\x03\x03\x39\x00", []int32{3, 3, 1, 2, 3}},
		{"a dictionary of one", "\x00\x0a", []int32{0, 0, 0, 0, 0}},
		{"padding left off", "\x08\x03\x05\x04\x03\x02\x01", []int32{5, 4, 3, 2, 1}},
		{"a value left off", "\x08\x03\x05\x04\x03\x02", nil},
		{"too few", "\x02\x08\x03", nil},
		{"a billion", "\x02\xfe\xff\xff\xff\x07\x03", nil},
	} {
		got, err := decodeIndexes(nil, page{present: 5, data: []byte(c.data)})
		if (err != nil) != (c.want == nil) || !slices.Equal(got[:min(len(got), 5)], c.want) {
			t.Errorf("%s: got %v, %v", c.name, got, err)
		}
	}
}
