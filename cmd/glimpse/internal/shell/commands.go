package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/overview"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/session"
)

var (
	formats    = []string{"table", "csv", "json"}
	errNoQuery = errors.New("run a query first")
)

// manual is what \help shows. Completion takes the commands' names from it.
var manual = [][2]string{
	{`SELECT … WITH ERROR 5%;`, "estimate each cell to within 5%, at 95% confidence"},
	{`SELECT … WITHIN 50 MILLISECONDS;`, "give the best answer by then"},
	{`SELECT …;`, "answer exactly"},
	{`EXPLAIN SELECT …;`, "show which bucket is read, and why"},
	{`SET ERROR 5% CONFIDENCE 95%`, "make that the default, until SET ERROR OFF"},
	{`\d [TABLE]`, "list the tables, or describe one"},
	{`\exact`, "rerun the last query exactly, side by side"},
	{`\chart [COLUMN]`, "draw the last result as bars with error whiskers"},
	{`\all`, "show every row of the last result"},
	{`\format [table|csv|json]`, "show or change the form of results"},
	{`\progressive [on|off]`, "watch estimates converge; Ctrl-C keeps the last"},
	{`\help`, "show this"},
	{`\q`, "leave, as does Ctrl-D"},
	{"Tab", "complete a keyword, table or column"},
	{"Up, Down, Ctrl-R", "go through the history, or search it"},
	{"Ctrl-C", "cancel the query, or the statement being typed"},
}

func (sh *shell) command(ctx context.Context, line string) error {
	name, argument, _ := strings.Cut(line, " ")
	argument = strings.Trim(strings.TrimSpace(argument), `"`)
	switch strings.ToLower(name) {
	case `\q`, `\quit`, `\exit`:
		return errQuit
	case `\help`, `\h`, `\?`:
		return sh.help()
	case `\d`, `\dt`, `\tables`, `\schema`:
		return sh.describe(ctx, argument)
	case `\format`:
		return sh.format(strings.ToLower(argument))
	case `\progressive`:
		return sh.progressive(strings.ToLower(argument))
	case `\exact`:
		return sh.exact(ctx)
	case `\all`:
		return sh.all(ctx)
	case `\chart`:
		return sh.chart(argument)
	}
	return fmt.Errorf(`unknown command %s: \help lists them`, name)
}

func (sh *shell) help() error {
	var keyWidth, textWidth int
	for _, entry := range manual {
		keyWidth, textWidth = max(keyWidth, screen.Width(entry[0])+2), max(textWidth, screen.Width(entry[1]))
	}
	var lines []string
	for _, entry := range manual {
		if limit := sh.Out.Width(); limit > 0 && keyWidth+textWidth > limit {
			lines = append(lines, sh.Out.Paint(screen.Bold, entry[0]))
			lines = append(lines, sh.Out.Wrap("  "+entry[1])...)
		} else {
			lines = append(lines, sh.Out.Paint(screen.Bold, screen.PadRight(entry[0], keyWidth))+entry[1])
		}
	}
	return sh.Out.Print(lines...)
}

func (sh *shell) describe(ctx context.Context, name string) error {
	if err := sh.refresh(ctx); err != nil {
		return err
	}
	if name == "" {
		return overview.List(sh.Out, sh.manifest, sh.Format, sh.CSV)
	}
	table, err := overview.Find(sh.manifest, sh.store, name)
	if err != nil {
		return err
	}
	return overview.Describe(sh.Out, table, sh.Format, sh.CSV)
}

func (sh *shell) format(format string) error {
	if slices.Contains(formats, format) {
		sh.Format = format
	} else if format != "" {
		return errors.New(`use \format table, csv or json`)
	}
	return sh.say("The format is " + sh.Format + ".")
}

func (sh *shell) progressive(setting string) error {
	if !slices.Contains([]string{"", "on", "off"}, setting) {
		return errors.New(`use \progressive on or off`)
	}
	if sh.Progressive = setting == "on" || setting == "" && !sh.Progressive; sh.Progressive {
		return sh.say("Estimates are shown as they converge.")
	}
	return sh.say("Only final answers are shown.")
}

func (sh *shell) exact(ctx context.Context) error {
	if sh.lastResult == nil {
		return errNoQuery
	}
	request := session.Request(sh.lastSQL, "", sh.Params)
	request.Exact = true
	exact, err := sh.DB.Run(ctx, request)
	if err != nil {
		return err
	}
	lines, err := render.Compare(sh.Out, sh.lastResult, exact)
	if err != nil {
		defer sh.Log.Note("not side by side: " + err.Error())
		lines = render.Table(sh.Out, exact)
	}
	return sh.Out.Print(lines...)
}

func (sh *shell) all(ctx context.Context) error {
	if sh.lastResult == nil {
		return errNoQuery
	}
	defer sh.Out.Until(ctx)()
	return render.NewTableWriter(sh.Out).End(sh.lastResult)
}

func (sh *shell) chart(column string) error {
	if sh.lastResult == nil {
		return errNoQuery
	}
	lines, err := render.Chart(sh.Out, sh.lastResult, column)
	if err != nil {
		return err
	}
	return sh.Out.Print(lines...)
}
