package postgres

import (
	"context"
	"iter"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

// cursor hands out a result's rows. Its statement runs only while a batch is being waited for.
type cursor struct {
	fields []field
	batch  [][]query.Cell
	// next is nil once the last batch has come.
	next   func() (*query.Result, bool)
	stop   func()
	cancel context.CancelCauseFunc
	last   *query.Result
	// takesUnmet is set where the client has asked for cells that miss the bound.
	takesUnmet bool
	// failure is given again to whoever asks for more, so that a cut result never looks whole.
	failure error
}

var (
	errCursorClosed = service.Faultf(noCursor, "the cursor has been closed")
	errClientGone   = service.Faultf(service.Cancelled, "the client has gone")
)

// textCursor returns rows of text that are at hand.
func textCursor(names []string, rows ...[]string) *cursor {
	c := &cursor{stop: func() {}, cancel: func(error) {}}
	for i, name := range names {
		c.fields = append(c.fields, field{name: name, holder: column.String, column: i})
	}
	for _, texts := range rows {
		row := make([]query.Cell, len(texts))
		for i, text := range texts {
			row[i].Value = column.Value{Type: column.String, Text: text}
		}
		c.batch = append(c.batch, row)
	}
	return c
}

// start runs a statement's query up to its first batch.
func (s *session) start(st *statement, arguments []argument) (*cursor, error) {
	call, err := s.call(st, arguments)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(s.ctx)
	c := &cursor{cancel: cancel, takesUnmet: s.settings.takesUnmet()}
	c.next, c.stop = iter.Pull(func(yield func(*query.Result) bool) {
		call.Stream = func(batch *query.Result) error {
			if !yield(batch) {
				return context.Canceled
			}
			return nil
		}
		c.last, c.failure = s.server.service.Run(ctx, call)
	})
	s.running.Store(c)
	defer s.running.Store(nil)
	first, err := s.pull(c)
	if err != nil {
		c.close()
		return nil, err
	}
	c.fields = st.query.fields(first.Columns, s.settings.intervals)
	return c, nil
}

// pull waits for the next batch.
func (s *session) pull(c *cursor) (*query.Result, error) {
	stopWatching := s.wire.watch(func() { s.end(errClientGone) })
	result, more := c.next()
	stopWatching()
	if !more {
		c.cancel(nil)
		if c.next, result = nil, c.last; c.failure != nil {
			return nil, c.failure
		}
		for _, note := range result.Notes {
			s.notice("NOTICE", "00000", note)
		}
	}
	if !c.takesUnmet && slices.ContainsFunc(result.Rows, hasUnmet) {
		c.failure = &service.Fault{
			Code: service.Unmet, Message: "some cells of the answer are unmet: they miss the error bound",
			Hint: "SET glimpse.intervals = on shows each cell's interval and status. SET glimpse.fallback = best accepts such cells as plain numbers.",
		}
		return nil, c.failure
	}
	c.batch = result.Rows
	return result, nil
}

func hasUnmet(row []query.Cell) bool {
	return slices.ContainsFunc(row, func(cell query.Cell) bool { return cell.Status == query.Unmet })
}

// drain passes on up to wanted rows, and says how many there were.
func (s *session) drain(c *cursor, wanted int64, send func([]query.Cell) error) (sent int64, err error) {
	s.running.Store(c)
	defer s.running.Store(nil)
	for sent < wanted {
		switch {
		case c.failure != nil:
			return sent, c.failure
		case s.wire.broken != nil:
			c.cancel(nil)
			return sent, s.wire.broken
		case len(c.batch) > 0:
			c.failure = send(c.batch[0])
			if c.failure != nil {
				return sent, c.failure
			}
			c.batch, sent = c.batch[1:], sent+1
		case c.next == nil:
			return sent, nil
		default:
			if _, err := s.pull(c); err != nil {
				return sent, err
			}
		}
	}
	return sent, nil
}

func (c *cursor) close() {
	c.cancel(service.ErrEnough)
	c.stop()
	c.batch, c.last, c.failure = nil, nil, errCursorClosed
}
