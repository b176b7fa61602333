package rowset

import (
	"context"
	"math"

	"github.com/glimpse/glimpse/blobs/colfile"
)

// Guidepost returns the bounds of one column in a block, and its number of NULLs.
func (s *Set) Guidepost(ctx context.Context, block Block, col int) (colfile.Guidepost, error) {
	from := block.file.columns[col]
	if from < 0 {
		return colfile.Guidepost{Min: math.Inf(1), Max: math.Inf(-1), Nulls: block.Rows}, nil
	}
	posts, err := block.file.Guideposts(ctx, from)
	if err != nil {
		return colfile.Guidepost{}, err
	}
	return posts[block.index], nil
}
