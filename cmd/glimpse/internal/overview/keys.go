package overview

import "github.com/glimpse/glimpse/catalog"

// Key is the samples for one key column.
type Key struct {
	Column string `json:"column"`
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`
}

func keysOf(t *catalog.Table) (keys []Key) {
	for i, name := range t.Keys {
		key := Key{Column: name}
		for _, segment := range t.Segments {
			s := segment.Keys[i]
			key.Rows, key.Bytes = key.Rows+s.Sample.Rows+s.Heaviest.Sample.Rows, key.Bytes+s.Sample.Bytes+s.Index.Bytes+s.Heaviest.Strata.Bytes+s.Heaviest.Sample.Bytes
		}
		keys = append(keys, key)
	}
	return keys
}
