package query

import (
	"errors"

	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/sql"
)

var (
	// ErrUnmet is the error under FallbackError where no bucket meets the bound.
	ErrUnmet = errors.New("no bucket meets the bound")
	// ErrMemory marks a statement that outgrows Options.MemoryBytes.
	ErrMemory = memory.ErrExceeded
	// ErrClosed is the error of a statement given to a closed DB.
	ErrClosed = errors.New("the database is closed")
)

// SQLError is a fault in a statement's text: its syntax, names or types.
type SQLError struct {
	Message string
	// Start and End are the bytes of SQL that are at fault.
	SQL        string
	Start, End int
}

// Error returns the message and the line with a caret under the fault.
func (e *SQLError) Error() string {
	return (&sql.Error{Span: sql.Span{Start: e.Start, End: e.End}, Message: e.Message, Text: e.SQL}).Error()
}

// located turns a fault in text into a *SQLError.
func located(err error, text string) error {
	if fault, ok := errors.AsType[*sql.Error](err); ok {
		return &SQLError{Message: fault.Message, SQL: text, Start: fault.Start, End: fault.End}
	}
	return err
}
