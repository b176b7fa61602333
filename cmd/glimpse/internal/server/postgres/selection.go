package postgres

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/pgcatalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

// selection is a query for the engine.
type selection struct {
	sql string
	// translated is set where the SQL uses PostgreSQL's catalog or its functions.
	translated bool
	// respelled is set where the SQL needs inDialect.
	respelled bool
	uses      []use
	calls     []string       // the words before parentheses, in lower case
	columns   []query.Column // once prepared
}

// use is one place of a parameter in the SQL.
type use struct {
	start, end int
	number     int // from 1
	// cast is the type that a cast after it names, or 0.
	cast uint32
	// list is "IN" or "NOT IN" where the place is all of = ANY($1) or <> ALL($1).
	list string
}

func newSelection(sql string, tokens []query.Token) *selection {
	q := &selection{sql: sql, translated: pgcatalog.NeedsTranslation(tokens), respelled: len(dialectEdits(tokens)) > 0}
	for i, t := range tokens {
		if isSymbol(t, "::") {
			q.calls = append(q.calls, "cast")
		} else if i > 0 && isSymbol(t, "(") {
			q.calls = append(q.calls, strings.ToLower(tokens[i-1].Text))
		}
		digits, isParameter := strings.CutPrefix(t.Text, "$")
		if number, err := strconv.ParseUint(digits, 10, 16); isParameter && t.Kind == query.SymbolToken && err == nil && number > 0 {
			q.uses = append(q.uses, newUse(tokens, i, int(number)))
		}
	}
	return q
}

func newUse(tokens []query.Token, at, number int) use {
	u := use{start: tokens[at].Start, end: tokens[at].End, number: number}
	after := at + 1
	if startsWith(tokens[after:], "::") {
		// The longest name counts: timestamp with time zone is no timestamp.
		var words []string
		for i := at + 2; i < min(at+6, len(tokens)) && tokens[i].Kind == query.WordToken; i++ {
			words = append(words, strings.ToLower(tokens[i].Text))
			if t, ok := pgcatalog.NamedType(strings.Join(words, " ")); ok {
				u.cast, after = t.OID, i+1
			}
		}
		if startsWith(tokens[after:], "[", "]") {
			after += 2
		}
	}
	if u.cast == pgtype.IntervalOID {
		u.end = tokens[after-1].End
	}
	if before := tokens[max(0, at-3):at]; startsWith(tokens[after:], ")") {
		if startsWith(before, "=", "any", "(") {
			u.list = "IN"
		} else if startsWith(before, "<>", "all", "(") || startsWith(before, "!=", "all", "(") {
			u.list = "NOT IN"
		}
		if u.list != "" {
			u.start, u.end = before[0].Start, tokens[after].End
		}
	}
	return u
}

// spell replaces each use by what with returns, unless that is "".
func (q *selection) spell(with func(use) string) string {
	var b strings.Builder
	from := 0
	for _, u := range q.uses {
		if text := with(u); text != "" {
			b.WriteString(q.sql[from:u.start] + " " + text + " ")
			from = u.end
		}
	}
	return b.String() + q.sql[from:]
}

// inferParameters checks a statement, and settles the types of the parameters that the client has not declared.
func (s *session) inferParameters(st *statement, declared []uint32) error {
	for _, oid := range declared {
		if oid == pgtype.UnknownOID {
			oid = 0
		}
		st.parameters = append(st.parameters, parameter{oid: oid})
	}
	q := cmp.Or(st.query, new(selection))
	for _, u := range q.uses {
		st.parameters = append(st.parameters, make([]parameter, max(0, u.number-len(st.parameters)))...)
		p := &st.parameters[u.number-1]
		if p.used && p.array != (u.list != "") {
			return service.Faultf(service.BadSyntax, "parameter $%d is used both as an array and as one value", u.number)
		}
		p.oid, p.array, p.used = cmp.Or(p.oid, u.cast), u.list != "", true
	}
	var inferred []column.Type
	if st.query != nil {
		prepared, err := s.prepareQuery(st)
		// A declared type decides the arithmetic: 2.5 must not be rounded to meet a column of ints.
		if markCasts(st.parameters, prepared); slices.ContainsFunc(st.parameters, func(p parameter) bool { return p.castTo != 0 }) {
			prepared, err = s.prepareQuery(st)
		}
		if err != nil {
			return err
		}
		q.columns, inferred = prepared.Columns, prepared.Parameters
	}
	for i := range st.parameters {
		p := &st.parameters[i]
		if i < len(inferred) {
			p.inferred = inferred[i]
		}
		p.oid = cmp.Or(p.oid, pgcatalog.TypeOf(p.inferred).OID)
		if t, known := pgcatalog.FindType(p.oid); known && p.array {
			p.oid = t.ArrayOID
		}
	}
	return nil
}

// markCasts marks the parameters whose declared type the engine has not inferred.
func markCasts(parameters []parameter, prepared *query.Statement) {
	for i := range parameters {
		p := &parameters[i]
		t, _ := pgcatalog.FindType(p.oid)
		agrees := prepared != nil && (i >= len(prepared.Parameters) || prepared.Parameters[i] == t.Holder)
		if t.Holder != 0 && t.Holder != column.String && !p.array && !agrees {
			p.castTo = t.Holder
		}
	}
}

func (s *session) prepareQuery(st *statement) (*query.Statement, error) {
	sql, err := s.translate(st.query, false, st.query.spell(func(u use) string {
		switch p := st.parameters[u.number-1]; {
		case u.list != "":
			return u.list + " ($" + strconv.Itoa(u.number) + ")"
		case p.oid == pgtype.IntervalOID:
			return "INTERVAL '1 second'"
		default:
			return p.placeholder(u.number)
		}
	}))
	if err != nil {
		return nil, err
	}
	return s.server.service.Prepare(s.ctx, sql)
}

// call puts a statement together with its arguments. The engine has no value for an array or an
// interval, and the translation needs constants, so such arguments are written into the SQL.
func (s *session) call(st *statement, arguments []argument) (call service.Call, err error) {
	q := st.query
	call = service.Call{Protocol: protocol, Timeout: s.settings.timeout}
	call.Fallback = s.settings.fallback
	for _, u := range q.uses {
		if u.number > len(arguments) {
			return call, service.Faultf(noParameter, "there is no parameter $%d", u.number)
		}
	}
	sql := q.spell(func(u use) string {
		p, values := st.parameters[u.number-1], arguments[u.number-1]
		switch {
		case u.list != "":
			return u.list + " (" + p.literals(values) + ")"
		case p.oid == pgtype.IntervalOID || q.translated:
			return p.literals(values)
		}
		for len(call.Params) < u.number {
			call.Params = append(call.Params, null)
		}
		call.Params[u.number-1] = values[0]
		return p.placeholder(u.number)
	})
	if call.SQL, err = s.translate(q, true, sql); err != nil {
		return call, err
	}
	call.DefaultClause, err = s.settings.bound.ClauseFor(st.piece.text)
	return call, err
}

func (s *session) translate(q *selection, running bool, sql string) (string, error) {
	if q.respelled {
		sql = inDialect(sql)
	}
	if !q.translated {
		return sql, nil
	}
	manifest, err := s.server.service.Manifest(s.ctx)
	if err != nil {
		return "", err
	}
	return s.server.catalog.Translate(sql, manifest, s, running)
}
