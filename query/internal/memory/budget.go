// Package memory bounds what statements may hold.
package memory

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// ErrExceeded is wrapped by the error of a statement that outgrows its budget.
var ErrExceeded = errors.New("the query needs more memory than its limit")

// Budget is shared by a statement's workers.
type Budget struct {
	Limit int64
	// Pool, where set, is shared with other statements, and pays for this one too.
	Pool *Budget

	used      atomic.Int64
	statement uint32
	scratch   *scratch
}

// Used returns what the budget's accounts hold.
func (b *Budget) Used() int64 { return b.used.Load() }

// Close gives back the scratch memory, and to the pool whatever a statement that failed has left.
func (b *Budget) Close() {
	b.add(-b.Used())
	b.returnScratch()
}

// add reports whether the budget and its pool still hold.
func (b *Budget) add(bytes int64) (own, shared bool) {
	if shared = true; b.Pool != nil {
		shared, _ = b.Pool.add(bytes)
	}
	return b.used.Add(bytes) <= b.Limit, shared
}

// Account is one holder's part of a budget. Whoever opens it releases it.
type Account struct {
	budget *Budget
	holder string
	bytes  int64
}

// Open returns an empty account. The holder is named in its error.
func (b *Budget) Open(holder string) Account { return Account{budget: b, holder: holder} }

// Hold sets what the account holds now.
func (a *Account) Hold(bytes int64) error {
	if bytes == a.bytes {
		return nil
	}
	grows := bytes > a.bytes
	own, shared := a.budget.add(bytes - a.bytes)
	switch a.bytes = bytes; {
	case grows && !own:
		return fmt.Errorf("%w of %.4g MB, for %s; narrow it with WHERE or LIMIT, or raise --memory", ErrExceeded, float64(a.budget.Limit)/1e6, a.holder)
	case grows && !shared:
		return fmt.Errorf("%w: the running statements share %.4g MB, and none is left for %s; try again, or raise --memory", ErrExceeded, float64(a.budget.Pool.Limit)/1e6, a.holder)
	}
	return nil
}

// Grow adds to what the account holds.
func (a *Account) Grow(bytes int64) error { return a.Hold(a.bytes + bytes) }

// Release gives back all that the account holds.
func (a *Account) Release() { _ = a.Hold(0) }

// Budget returns the budget that the account draws on.
func (a *Account) Budget() *Budget { return a.budget }
