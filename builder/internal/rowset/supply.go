package rowset

import (
	"context"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
)

// Supplier gives columns that the files lack, counted from the first such. It must be safe for concurrent use.
type Supplier interface {
	Read(ctx context.Context, block Block, col int, into *column.Vector) error
	// Describe returns bounds that hold all values, and no NULLs only if there is none.
	Describe(col int) colfile.Guidepost
}

// Supply has the last so many fields read from a supplier.
func (s *Set) Supply(fields int, from Supplier) {
	s.supplier, s.firstSupplied = from, len(s.Fields)-fields
	s.BlockBytes += int64(fields) * 8 * colfile.DefaultBlockRows
}

func (s *Set) supplied(col int) bool { return s.supplier != nil && col >= s.firstSupplied }
