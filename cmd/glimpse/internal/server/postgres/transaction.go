package postgres

import (
	"slices"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

// The states of a transaction, as ReadyForQuery spells them.
const (
	idle   = 'I'
	inside = 'T'
	failed = 'E'
)

const mostSavepoints = 1000

// transaction isolates nothing: each statement sees the latest commit. It bounds the life of cursors and settings.
type transaction struct {
	status byte
	// before and after are the settings that a rollback and a commit leave. They are nil until one is changed.
	before, after *settings
	savepoints    []savepoint
}

type savepoint struct {
	name            string
	settings, after settings
}

// changeSettings makes a change that the transaction's end may undo, and always does if it is local.
func (s *session) changeSettings(local bool, change func(*settings) error) error {
	t := &s.transaction
	s.rememberSettings()
	if err := change(&s.settings); err != nil || local {
		return err
	}
	return change(t.after)
}

func (s *session) rememberSettings() {
	if t := &s.transaction; t.before == nil {
		t.before, t.after = new(s.settings.clone()), new(s.settings.clone())
	}
}

func (s *session) endTransaction(commit bool) {
	if t := s.transaction; t.before != nil && commit {
		s.settings = *t.after
	} else if t.before != nil {
		s.settings = *t.before
	}
	s.transaction = transaction{status: idle}
	s.closePortals(func(p *portal) bool { return !p.held })
}

func (s *session) failTransaction() {
	if s.transaction.status == idle {
		s.endTransaction(false)
	} else {
		s.transaction.status = failed
	}
}

func (s *session) checkTransaction(st *statement) error {
	if s.transaction.status == failed && !st.endsFailure {
		return service.Faultf(failedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	return nil
}

func (p *parser) begin(tag string) *statement {
	p.acceptAny("work", "transaction")
	isolation := p.transactionModes()
	return command(tag, func(s *session) error {
		if s.transaction.status == inside {
			s.notice("WARNING", activeTransaction, "there is already a transaction in progress")
		}
		s.transaction.status = inside
		return s.setIsolation("transaction_isolation", isolation, true)
	})
}

// transactionModes returns the isolation level among the modes, or "".
func (p *parser) transactionModes() (isolation string) {
	for {
		switch {
		case p.accept("isolation", "level"):
			if isolation = p.name(); isolation != "serializable" {
				isolation += " " + p.name()
			}
		case !p.acceptAny(",", "read", "only", "write", "not", "deferrable"):
			return isolation
		}
	}
}

func (s *session) setIsolation(setting, level string, local bool) error {
	if level == "" {
		return nil
	}
	return s.Set(setting, level, local)
}

func (p *parser) finish(commit bool) *statement {
	p.acceptAny("work", "transaction")
	if !commit && p.accept("to") {
		p.accept("savepoint")
		name := p.name()
		st := command("ROLLBACK", func(s *session) error { return s.returnTo(name, true) })
		st.endsFailure = true
		return st
	}
	chain := p.accept("and", "chain")
	p.accept("and", "no", "chain")
	return &statement{endsFailure: true, run: func(s *session, _ *portal) (string, error) {
		if s.transaction.status == idle {
			s.notice("WARNING", noTransaction, "there is no transaction in progress")
		}
		committed := commit && s.transaction.status != failed
		if s.endTransaction(committed); chain {
			s.transaction.status = inside
		}
		if committed {
			return "COMMIT", nil
		}
		return "ROLLBACK", nil
	}}
}

var errNoTransaction = service.Faultf(noTransaction, "savepoints can only be used in transaction blocks")

func (s *session) savepoint(name string) error {
	t := &s.transaction
	if t.status == idle {
		return errNoTransaction
	}
	if len(t.savepoints) >= mostSavepoints {
		return pastLimit("savepoints", mostSavepoints)
	}
	s.rememberSettings()
	t.savepoints = append(t.savepoints, savepoint{name, s.settings.clone(), t.after.clone()})
	return nil
}

// returnTo rolls back to a savepoint, which stays, or else releases it.
func (s *session) returnTo(name string, rollBack bool) error {
	t := &s.transaction
	if t.status == idle {
		return errNoTransaction
	}
	for i, point := range slices.Backward(t.savepoints) {
		if point.name != name {
			continue
		}
		if t.savepoints = t.savepoints[:i]; rollBack {
			t.savepoints = append(t.savepoints, point)
			t.status, s.settings, *t.after = inside, point.settings.clone(), point.after.clone()
		}
		return nil
	}
	return service.Faultf(noSavepoint, "savepoint %q does not exist", name)
}
