package catalog

import "cmp"

// Slice is the rows that one build or append took from a ClickHouse table.
type Slice struct {
	Rows int64 `json:"rows"`
	// Where is the user's condition, and Range the one that parts these rows from
	// earlier and later ones. Both are in ClickHouse's SQL, or empty.
	Where string `json:"where,omitempty"`
	Range string `json:"range,omitempty"`
	// FixedWhere is Where with the time of the import in place of now() and its
	// kin, if it has any.
	FixedWhere string `json:"fixed_where,omitempty"`
	// The next append starts after these Partitions, or else where the Watermark
	// column passes the constant Through.
	Partitions []string `json:"partitions,omitempty"`
	Watermark  string   `json:"watermark,omitempty"`
	Through    string   `json:"through,omitempty"`
	// Settled counts the rows whose watermark is not Through.
	Settled int64 `json:"settled,omitempty"`
	// PrintedSingles says that Float32 values were read as they print. Format 1
	// widened them bit for bit.
	PrintedSingles bool `json:"printed_singles,omitempty"`
}

// Condition returns the SQL that selects the slice's rows.
func (s Slice) Condition() string {
	condition := "1"
	if s.Where != "" {
		condition += " AND (" + cmp.Or(s.FixedWhere, s.Where) + "\n)" // it may end with a comment
	}
	if s.Range != "" {
		condition += " AND (" + s.Range + ")"
	}
	return condition
}
