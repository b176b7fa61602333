package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

// Code is an SQLSTATE.
type Code string

// The codes that both protocols give.
const (
	Unsupported  Code = "0A000"
	badData      Code = "22000"
	OutOfRange   Code = "22003"
	BadValue     Code = "22023"
	BadText      Code = "22P02"
	ReadOnly     Code = "25006"
	BadSyntax    Code = "42601"
	NoTable      Code = "42P01"
	Busy         Code = "53000"
	OutOfMemory  Code = "53200"
	PastLimit    Code = "54000"
	Unmet        Code = "55000"
	Cancelled    Code = "57014"
	ShuttingDown Code = "57P01"
	FailedIO     Code = "58030"
	Internal     Code = "XX000"
	Corrupt      Code = "XX001"
)

// Fault is an error as a client sees it.
type Fault struct {
	Code          Code
	Message, Hint string
	// Place is set where the fault lies in a statement's text.
	Place *query.SQLError
}

func (f *Fault) Error() string { return f.Message }

// Faultf returns a fault without a place.
func Faultf(code Code, format string, args ...any) *Fault {
	return &Fault{Code: code, Message: fmt.Sprintf(format, args...)}
}

// FaultOf gives any error its code, and hides the passwords in it.
func FaultOf(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	if place, ok := errors.AsType[*query.SQLError](err); ok {
		return &Fault{Code: codeOfMessage(place.Message, BadSyntax), Message: place.Message, Place: place}
	}
	message, _, hasStack := strings.Cut(err.Error(), "\ngoroutine ") // a panic's stack is for the log
	fault := &Fault{Message: screen.Redact(message)}
	switch {
	case errors.Is(err, context.Canceled):
		fault.Code, fault.Message = Cancelled, "canceling statement due to user request"
	case errors.Is(err, query.ErrMemory):
		fault.Code = OutOfMemory
	case errors.Is(err, query.ErrUnmet):
		fault.Code = Unmet
	case errors.Is(err, query.ErrClosed):
		fault.Code = ShuttingDown
	case errors.Is(err, colfile.ErrCorrupt):
		fault.Code = Corrupt
	case hasStack:
		fault.Code = Internal
	case isIO(err):
		fault.Code = FailedIO
	default:
		fault.Code = codeOfMessage(fault.Message, badData)
	}
	return fault
}

func isIO(err error) bool {
	_, ofFile := errors.AsType[*fs.PathError](err)
	_, ofNetwork := errors.AsType[net.Error](err)
	return ofFile || ofNetwork || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// OfServer reports whether the fault is none of the client's making.
func (f *Fault) OfServer() bool { return f.Code == FailedIO || f.Code == Internal || f.Code == Corrupt }

// phrases are the words by which the engine's messages tell their kind.
var phrases = []struct {
	words string
	code  Code
}{
	{"unknown table", NoTable}, {"is not in FROM", NoTable},
	{"unknown column", "42703"}, {"has no column", "42703"},
	{"unknown function", "42883"}, {"unknown type", "42704"},
	{"is ambiguous: write", "42702"},
	{"must be in GROUP BY", "42803"}, {"an aggregate cannot stand", "42803"},
	{"cannot mix", "42804"}, {", and this is a", "42804"},
	{"cannot convert", BadText}, {"does not have the format", "22007"}, {"overflow", OutOfRange}, {"out of range", OutOfRange},
	{"more than one row", "21000"},
	{"stands twice in FROM", "42712"}, {"a window cannot stand", "42P20"},
	{"not supported", Unsupported},
}

func codeOfMessage(message string, otherwise Code) Code {
	for _, phrase := range phrases {
		if strings.Contains(message, phrase.words) {
			return phrase.code
		}
	}
	return otherwise
}
