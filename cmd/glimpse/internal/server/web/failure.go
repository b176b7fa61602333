package web

import (
	"net/http"
	"unicode/utf8"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

// failure is the body of every response that is no answer.
type failure struct {
	Error string       `json:"error"`
	Code  service.Code `json:"code,omitempty"`
	// Position counts characters from 1, as PostgreSQL does.
	Position int `json:"position,omitempty"`
	Length   int `json:"length,omitempty"`
}

func failureOf(err error) failure {
	fault := service.FaultOf(err)
	f := failure{Error: fault.Message, Code: fault.Code}
	if at := fault.Place; at != nil && at.Start <= at.End && at.End <= len(at.SQL) {
		f.Position, f.Length = utf8.RuneCountInString(at.SQL[:at.Start])+1, utf8.RuneCountInString(at.SQL[at.Start:at.End])
	}
	return f
}

func fail(w http.ResponseWriter, err error) {
	f, status := failureOf(err), http.StatusBadRequest
	switch {
	case f.Code == service.PastLimit:
		status = http.StatusRequestEntityTooLarge
	case f.Code == service.ReadOnly:
		status = http.StatusForbidden
	case f.Code == service.Unmet:
		status = http.StatusUnprocessableEntity
	case f.Code == service.Cancelled:
		status = http.StatusGatewayTimeout
	case f.Code == service.Busy || f.Code == service.OutOfMemory || f.Code == service.ShuttingDown:
		status = http.StatusServiceUnavailable
	case service.FaultOf(err).OfServer():
		status = http.StatusInternalServerError
	}
	reply(w, status, f)
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, failure{Error: message})
}
