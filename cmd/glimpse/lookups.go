package main

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/builder"
)

// dimensionsFirst puts each table of glimpse.yaml after those that it looks up, and otherwise keeps their order.
func (a *app) dimensionsFirst(names []string) (ordered []string) {
	seen := map[string]bool{}
	var place func(name string)
	place = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		if table, err := a.config.Table(name); err == nil {
			for _, dimension := range (builder.Options{Lookups: table.Lookups, ColumnSets: table.ColumnSets}).Dimensions() {
				if at := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, dimension) }); at >= 0 {
					place(names[at])
				}
			}
		}
		ordered = append(ordered, name)
	}
	for _, name := range names {
		place(name)
	}
	return ordered
}
