// Package shell is the interactive prompt of glimpse query.
package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/peterh/liner"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/session"
	"github.com/glimpse/glimpse/query"
)

var errQuit = errors.New("quit")

type shell struct {
	*session.Session
	store    blobs.Store
	manifest *catalog.Manifest
	editor   *liner.State
	history  history
	// pending is a statement still waiting for its semicolon.
	pending  string
	reminded bool // of the semicolon

	lastSQL    string
	lastResult *query.Result
}

// Run reads and answers statements on the terminal until the user leaves. An
// empty historyFile keeps no history between runs.
func Run(ctx context.Context, s *session.Session, store blobs.Store, historyFile string) error {
	s.Screenful = true
	sh := &shell{Session: s, store: store}
	if err := sh.refresh(ctx); err != nil {
		return err
	}
	// Between statements, Ctrl-C must not end the process either.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt)
	defer signal.Stop(ignored)

	sh.editor = liner.NewLiner()
	defer sh.editor.Close()
	sh.editor.SetCtrlCAborts(true)
	sh.editor.SetMultiLineMode(true)
	sh.editor.SetTabCompletionStyle(liner.TabPrints)
	sh.editor.SetWordCompleter(func(line string, cursor int) (string, []string, string) {
		_ = sh.refresh(ctx) // the next statement reports it; until then the known names serve
		return complete(sh.manifest, sh.pending, line, cursor)
	})
	sh.history = history{path: historyFile, editor: sh.editor, log: s.Log}
	sh.history.load()
	if err := sh.say(sh.greeting()); err != nil {
		return err
	}
	for {
		line, err := sh.editor.Prompt(sh.prompt())
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			sh.pending = ""
		case errors.Is(err, io.EOF):
			return sh.Out.Print("")
		case err != nil:
			return err
		case !sh.handle(ctx, line):
			return nil
		}
	}
}

func (sh *shell) refresh(ctx context.Context) error {
	manifest, err := catalog.Refresh(ctx, sh.store, sh.manifest)
	if err == nil {
		sh.manifest = manifest
	}
	return err
}

func (sh *shell) greeting() string {
	if len(sh.manifest.Tables) == 0 {
		return sh.store.String() + ` has no tables yet: glimpse build or glimpse demo makes one. \help lists the commands, \q leaves.`
	}
	return render.Count(int64(len(sh.manifest.Tables)), "table", "tables") + " in " + sh.store.String() +
		`. End a statement with ; and try WITH ERROR 5%. \d lists the tables, \help the commands, \q leaves.`
}

// say prints a sentence, wrapped between words.
func (sh *shell) say(sentence string) error {
	return sh.Out.Print(sh.Out.Wrap(screen.Clean(sentence))...)
}

func (sh *shell) prompt() string {
	name := "glimpse"
	if sh.DefaultClause != "" {
		name += "~"
	}
	if sh.pending != "" {
		name = screen.PadLeft("...", len(name))
	}
	return name + "> "
}

// handle acts on one line, and reports whether the shell goes on.
func (sh *shell) handle(ctx context.Context, line string) bool {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	var err error
	if command, ok := sh.asCommand(line); ok {
		sh.history.add(strings.TrimSpace(line))
		err = sh.command(ctx, command)
	} else {
		err = sh.statements(ctx, line)
	}
	switch {
	case errors.Is(err, errQuit):
		return false
	case errors.Is(err, context.Canceled):
		_ = sh.Out.Print("") // ends the line of the terminal's ^C
		sh.Log.Note("cancelled")
	case err != nil:
		sh.Log.Error(err)
	}
	return true
}

// asCommand also takes the habits of other shells.
func (sh *shell) asCommand(line string) (command string, ok bool) {
	command = strings.TrimSuffix(strings.TrimSpace(line), ";")
	if words := strings.Fields(strings.ToLower(command)); sh.pending == "" && len(words) > 0 {
		switch {
		case len(words) == 1 && slices.Contains([]string{"help", "quit", "exit"}, words[0]):
			return `\` + words[0], true
		case slices.Equal(words, []string{"show", "tables"}):
			return `\d`, true
		case len(words) == 2 && (words[0] == "describe" || words[0] == "desc"):
			return `\d ` + strings.Fields(command)[1], true
		case command[0] == '.':
			return `\` + command[1:], true
		}
	}
	// Within an open quote or comment, a backslash is text.
	opens := func(t query.Token) bool { return t.Start == len(sh.pending) }
	return command, strings.HasPrefix(command, `\`) && slices.ContainsFunc(query.Tokens(sh.pending+command), opens)
}

func (sh *shell) statements(ctx context.Context, line string) error {
	if line == "" && sh.pending != "" && !sh.reminded {
		sh.reminded = true
		sh.Log.Note("a statement runs at its semicolon; Ctrl-C drops it")
	}
	text := sh.pending + line + "\n"
	statements, rest := query.Split(text)
	if session.IsSet(rest) { // one line, with or without its semicolon
		statements, rest = append(statements, rest), ""
	}
	if sh.pending = rest; rest != "" && !strings.HasSuffix(rest, "\n") {
		sh.pending += "\n"
	}
	for _, sql := range statements {
		sh.history.add(render.OneLine(sql) + ";")
	}
	sh.Separated()
	for _, sql := range statements {
		if err := sh.statement(ctx, sql); err != nil {
			sh.pending = ""
			return err
		}
	}
	return nil
}

func (sh *shell) statement(ctx context.Context, sql string) error {
	result, err := sh.Session.Run(ctx, sql)
	switch {
	case err != nil:
		return err
	case result == nil && sh.DefaultClause == "":
		return sh.say("Queries without a clause are exact.")
	case result == nil:
		return sh.say("Aggregate queries without a clause now end in " + sh.DefaultClause + ".")
	case len(result.Explanation) == 0:
		sh.lastSQL, sh.lastResult = sql, result
	}
	return nil
}
