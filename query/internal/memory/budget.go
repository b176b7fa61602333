// Package memory bounds what one statement may hold.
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
	used  atomic.Int64
}

// Account is one holder's part of a budget.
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
	used := a.budget.used.Add(bytes - a.bytes)
	a.bytes = bytes
	if used > a.budget.Limit {
		return fmt.Errorf("%w of %.4g MB, for %s; narrow it with WHERE or LIMIT, or raise --memory", ErrExceeded, float64(a.budget.Limit)/1e6, a.holder)
	}
	return nil
}

// Release gives back all that the account holds.
func (a *Account) Release() {
	a.budget.used.Add(-a.bytes)
	a.bytes = 0
}
