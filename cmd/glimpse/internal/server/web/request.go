package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

// request is the body of POST /query.
type request struct {
	SQL         string      `json:"sql"`
	Params      []parameter `json:"params"`
	Clause      *string     `json:"clause"`
	Exact       bool        `json:"exact"`
	Fallback    string      `json:"fallback"`
	Format      string      `json:"format"`
	Progressive bool        `json:"progressive"`
	MaxRows     int         `json:"max_rows"`
}

// parameter is a JSON scalar as a value of SQL.
type parameter column.Value

func (p *parameter) UnmarshalJSON(text []byte) (err error) {
	switch text[0] {
	case 'n':
		*p = parameter{Type: column.String, Null: true}
	case 't':
		*p = parameter{Type: column.Bool, Int: 1}
	case 'f':
		*p = parameter{Type: column.Bool}
	case '"':
		p.Type = column.String
		return json.Unmarshal(text, &p.Text)
	case '[', '{':
		return errors.New("a parameter is a string, a number, true, false or null")
	default:
		p.Type = column.Int
		if p.Int, err = strconv.ParseInt(string(text), 10, 64); err != nil {
			*p = parameter{Type: column.Float}
			return json.Unmarshal(text, &p.Float)
		}
	}
	return nil
}

// readRequest takes the form of the answer from the body, the address or the Accept header.
func readRequest(w http.ResponseWriter, r *http.Request) (*request, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, service.MessageBytes))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return nil, service.Faultf(service.PastLimit, "the request is longer than %d bytes", service.MessageBytes)
	} else if err != nil {
		return nil, service.Faultf(service.BadValue, "reading the request: %v", err)
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // passing it would cancel the statement

	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	q := new(request)
	if err = decoder.Decode(q); err == nil && decoder.More() {
		err = errors.New("more follows it")
	}
	if err != nil {
		return nil, service.Faultf(service.BadValue, `the body must be one object such as {"sql": "SELECT 1"}: %v`, err)
	}
	address, accept := r.URL.Query(), r.Header.Get("Accept")
	q.Format = cmp.Or(q.Format, address.Get("format"))
	if q.Format == "" && strings.HasPrefix(accept, "text/csv") {
		q.Format = "csv"
	}
	progressive, _ := strconv.ParseBool(address.Get("progressive"))
	q.Progressive = q.Progressive || progressive || strings.HasPrefix(accept, linesType)
	switch {
	case strings.TrimSpace(q.SQL) == "":
		return nil, service.Faultf(service.BadValue, `"sql" is missing or empty`)
	case q.Format != "" && q.Format != "json" && q.Format != "csv":
		return nil, service.Faultf(service.BadValue, "unknown format %q: use json or csv", q.Format)
	case q.Format == "csv" && (q.Progressive || q.MaxRows != 0):
		return nil, service.Faultf(service.BadValue, "progressive and max_rows need JSON, which can mark an answer as partial")
	case q.MaxRows < 0:
		return nil, service.Faultf(service.BadValue, "max_rows cannot be negative")
	}
	return q, nil
}

func (q *request) call(svc *service.Service) (call service.Call, err error) {
	call = service.Call{Protocol: protocol, Request: query.Request{SQL: q.SQL, Exact: q.Exact}}
	for _, p := range q.Params {
		call.Params = append(call.Params, column.Value(p))
	}
	if call.Fallback, err = service.ParseFallback(cmp.Or(q.Fallback, string(svc.Fallback))); err != nil {
		return call, err
	}
	bound := svc.Bound
	if q.Clause != nil {
		if bound, err = service.ParseBound(*q.Clause); err != nil {
			return call, err
		}
	}
	call.DefaultClause, err = bound.ClauseFor(q.SQL)
	return call, err
}
