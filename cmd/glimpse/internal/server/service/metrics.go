package service

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/glimpse/glimpse/query"
)

type metrics struct {
	registry            *prometheus.Registry
	latency             *prometheus.HistogramVec
	statements          *prometheus.CounterVec
	fallbacks, rowsRead prometheus.Counter
	connections         *prometheus.GaugeVec
}

func newMetrics(q *queue) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "glimpse_statements_running", Help: "Statements that have their turn."},
		func() float64 { return float64(len(q.quick) + len(q.long)) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "glimpse_statements_waiting", Help: "Statements that wait for their turn."},
		func() float64 { return float64(q.waiting.Load()) })
	return &metrics{
		registry: registry,
		latency: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "glimpse_statement_duration_seconds", Help: "Time from a statement's arrival to its answer, by the route that gave it.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2, 20),
		}, []string{"route"}),
		statements: add.NewCounterVec(prometheus.CounterOpts{
			Name: "glimpse_statements_total", Help: "Statements, by protocol and SQLSTATE. 00000 is success.",
		}, []string{"protocol", "code"}),
		fallbacks:   add.NewCounter(prometheus.CounterOpts{Name: "glimpse_fallbacks_total", Help: "Statements with a bound that read base rows."}),
		rowsRead:    add.NewCounter(prometheus.CounterOpts{Name: "glimpse_rows_read_total", Help: "Rows that statements evaluated."}),
		connections: add.NewGaugeVec(prometheus.GaugeOpts{Name: "glimpse_connections", Help: "Open connections."}, []string{"protocol"}),
	}
}

func (m *metrics) observe(protocol string, result *query.Result, err error, took time.Duration) {
	if err != nil && !errors.Is(err, ErrEnough) {
		m.statements.WithLabelValues(protocol, string(FaultOf(err).Code)).Inc()
		return
	}
	m.statements.WithLabelValues(protocol, "00000").Inc()
	if err != nil {
		return // a statement that was cut short has no plan
	}
	m.latency.WithLabelValues(result.Plan.Source).Observe(took.Seconds())
	m.rowsRead.Add(float64(result.Plan.RowsRead))
	if result.Plan.Confidence > 0 && strings.HasSuffix(result.Plan.Source, "base") {
		m.fallbacks.Inc()
	}
}

// CountConnections adds to the number of a protocol's open connections.
func (s *Service) CountConnections(protocol string, change int) {
	s.metrics.connections.WithLabelValues(protocol).Add(float64(change))
}

// Metrics serves the figures in Prometheus's formats.
func (s *Service) Metrics() http.Handler {
	return promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{})
}
