package overview

import (
	"cmp"
	"strings"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
)

// lookups has a line for each join whose columns the samples hold.
func (t Table) lookups(s *screen.Screen) []string {
	if len(t.Lookups) == 0 {
		return nil
	}
	grid := screen.Grid{screen.Texts("lookup"), screen.Texts("on"), screen.Texts("columns")}
	for _, l := range t.Lookups {
		var on, columns []string
		for i, key := range l.Keys {
			on = append(on, cmp.Or(l.Via, t.Name)+"."+l.From[i]+" = "+l.Table+"."+key)
		}
		for _, field := range l.Columns {
			columns = append(columns, field.Name)
		}
		grid.Add(l.Name, strings.Join(on, " and "), strings.Join(columns, ", "))
	}
	return append([]string{""}, grid.Lines(s)...)
}
