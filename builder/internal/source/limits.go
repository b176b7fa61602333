package source

import (
	"cmp"

	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

// limits are the shares of Options.MemoryBytes that the parts of reading may hold.
type limits struct {
	pipelineBytes int64 // all jobs under way, whatever the workers
	backlog       int   // results that a job may have waiting
	batchCells    int
	batchText     int // bytes
	rowBytes      int // of a text file
	// These two are the most that a file may demand. 0 is no limit.
	pageBytes   int64
	windowBytes uint64 // of zstd
}

const jobBacklog = 4

func limitsFor(memory int64) limits {
	sizing := cmp.Or(memory, 2<<30)
	share := func(divisor, least, most int64) int { return int(min(max(sizing/divisor, least), most)) }
	l := limits{
		pipelineBytes: max(sizing/2, 8<<20),
		backlog:       share(64<<20, 1, jobBacklog),
		batchCells:    share(512, 1<<16, 1<<20),
		batchText:     share(32, 1<<20, 8<<20),
		rowBytes:      share(4, textfile.MaxFieldBytes+1<<20, textfile.MaxRowBytes),
	}
	// A page or a window cannot be split, so these use some of the room that the process has beyond its memory.
	if memory > 0 {
		l.pageBytes, l.windowBytes = max(memory, 64<<20)+24<<20, uint64(memory+8<<20)
	}
	return l
}

// batchRows keeps a batch near batchCells, however wide the table.
func (in *Input) batchRows(p *part, most int) int {
	return max(1, min(most, in.batchCells/max(len(in.fields), len(p.header.Names), 1)))
}

// batchBytes returns the memory of the batches that one job may hold, but for their text.
func (in *Input) batchBytes(rows int) int64 {
	const cellBytes, spanBytes = 9, 12
	return int64(rows) * int64(len(in.fields)) * (spanBytes + cellBytes*int64(in.backlog+2))
}
