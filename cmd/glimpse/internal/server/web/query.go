package web

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

const (
	jsonType  = "application/json"
	linesType = "application/x-ndjson"
	csvType   = "text/csv; charset=utf-8"
)

func (s *Server) query(w http.ResponseWriter, r *http.Request) {
	q, err := readRequest(w, r)
	if err != nil {
		fail(w, err)
		return
	}
	call, err := q.call(s.service)
	if err != nil {
		fail(w, err)
		return
	}
	a := &answer{w: w, request: q, patience: s.service.IdleTime}
	if q.Format == "csv" {
		a.writer = render.NewCSVWriter(screen.Plain(a, 0), render.CSVOptions{Status: call.Fallback == query.FallbackBest})
	} else {
		a.writer = render.NewJSONWriter(a)
	}
	call.Stream = a.add
	if q.Progressive {
		call.Progress = a.estimate
	}
	a.finish(s.service.Run(r.Context(), call))
}

// answer writes the response to one query. Its status is 200 from the first byte that is sent.
type answer struct {
	w       http.ResponseWriter
	request *request
	// patience bounds each wait for the client to take more rows.
	patience time.Duration
	writer   render.Writer // of the final result, into Write

	sentEstimate, sentRows bool
	// kept gathers the rows that are not sent as they come.
	kept *query.Result
}

func (a *answer) setHeaders(patience time.Duration) {
	_ = http.NewResponseController(a.w).SetWriteDeadline(time.Now().Add(patience))
	switch {
	case a.request.Format == "csv":
		a.w.Header().Set("Content-Type", csvType)
	case a.request.Progressive:
		a.w.Header().Set("Content-Type", linesType)
	default:
		a.w.Header().Set("Content-Type", jsonType)
	}
}

func (a *answer) Write(p []byte) (int, error) {
	a.setHeaders(a.patience)
	a.sentRows = true
	return a.w.Write(p)
}

// estimate is called while the statement has its turn, so the client must be quick. A failure to write cancels the request.
func (a *answer) estimate(r *query.Result) {
	a.setHeaders(service.GreetingTime)
	a.sentEstimate = true
	cut := *r
	if most := a.request.MaxRows; most > 0 {
		cut.Rows = r.Rows[:min(most, len(r.Rows))]
	}
	control := http.NewResponseController(a.w)
	if render.JSON(a.w, &cut, true) == nil {
		_ = control.Flush()
	}
	_ = control.SetWriteDeadline(time.Time{})
}

func (a *answer) add(batch *query.Result) error {
	// The columns of CSV depend on whether any aggregate cell is unmet, so such a result is gathered whole.
	needsWhole := a.request.Format == "csv" && slices.ContainsFunc(batch.Columns, func(c query.Column) bool { return c.Aggregate })
	if a.request.MaxRows == 0 && !needsWhole {
		return a.writer.Rows(batch)
	}
	if a.keep(batch); a.hasEnough() {
		return service.ErrEnough
	}
	return nil
}

func (a *answer) keep(batch *query.Result) {
	if a.kept != nil {
		batch.Rows = append(a.kept.Rows, batch.Rows...)
	}
	a.kept = batch
}

func (a *answer) hasEnough() bool {
	return a.request.MaxRows > 0 && len(a.kept.Rows) > a.request.MaxRows
}

func (a *answer) finish(result *query.Result, err error) {
	if err == nil {
		a.keep(result)
	}
	if (err == nil || errors.Is(err, service.ErrEnough)) && a.hasEnough() {
		most := a.request.MaxRows
		a.kept.Rows, a.kept.Plan.GroupsComplete, err = a.kept.Rows[:most], false, nil
		a.kept.Notes = append(a.kept.Notes, "the result is cut short after "+render.Count(int64(most), "row", "rows"))
	}
	switch {
	case err == nil:
		_ = a.writer.End(a.kept) // it fails only where the client has gone
	case a.sentRows:
		panic(http.ErrAbortHandler) // rows have been sent, and must not pass for all of them
	case a.sentEstimate:
		_ = render.JSONLine(a.w, failureOf(err))
	default:
		fail(a.w, err)
	}
}
