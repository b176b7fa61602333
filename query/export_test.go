package query

import "github.com/glimpse/glimpse/query/internal/approx"

// SetRecipe changes how a DB makes intervals.
func (db *DB) SetRecipe(recipe approx.Recipe) { db.recipe = recipe }
