package catalog

import "github.com/glimpse/glimpse/blobs/column"

// ReadingRevision is the Revision of a new table. Revision 0 reads no partitions and no
// nested Parquet columns, and keeps the binary value of a single-precision float.
const ReadingRevision = 1

// Reading is how source files are parsed.
type Reading struct {
	// Revision keeps an append to the rules that the table's first rows were read by.
	Revision int `json:"revision,omitempty"`

	Format      string                 `json:"format,omitempty"`
	Delimiter   string                 `json:"delimiter,omitempty"`
	Header      string                 `json:"header,omitempty"`
	Encoding    string                 `json:"encoding,omitempty"`
	DateFormat  string                 `json:"date_format,omitempty"`
	Quote       string                 `json:"quote,omitempty"`
	Escape      string                 `json:"escape,omitempty"`
	Null        string                 `json:"null,omitempty"`
	DecimalMark string                 `json:"decimal_mark,omitempty"`
	Types       map[string]column.Type `json:"types,omitempty"`
	SkipBadRows int                    `json:"skip_bad_rows,omitempty"`
	// Learned holds the decimal marks and date orders that the table's files have
	// shown. It settles a later file that shows none.
	Learned []string `json:"learned,omitempty"`
}
