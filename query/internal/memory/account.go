package memory

// Budget returns the budget that the account draws on.
func (a *Account) Budget() *Budget { return a.budget }
