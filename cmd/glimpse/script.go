package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/term"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/session"
	"github.com/glimpse/glimpse/query"
)

// A larger script is a data file given by mistake.
const maxScriptBytes = 64 << 20

func inputIsTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// readStatements takes SQL from the argument, the file of -f, or else standard input.
func readStatements(ctx context.Context, args []string, file string) ([]string, error) {
	var script string
	var err error
	switch {
	case len(args) > 1:
		return nil, wrongCallf("give the SQL as one argument, in quotes")
	case len(args) == 1 && file != "":
		return nil, wrongCallf("give the SQL either as an argument or with -f")
	case len(args) == 1 && args[0] != "-":
		script = args[0]
	case file == "" && len(args) == 0 && inputIsTerminal():
		return nil, wrongCallf("no SQL: give it as an argument, with -f FILE, or on standard input")
	default:
		if script, err = readScript(ctx, file); err != nil {
			return nil, err
		}
	}
	statements, rest := query.Split(script)
	if rest != "" {
		statements = append(statements, rest)
	}
	if len(statements) == 0 {
		return nil, wrongCallf("no SQL statement was given")
	}
	return statements, nil
}

// params has the text of each --param.
type params []string

func addParamFlag(flags *pflag.FlagSet) *params {
	return (*params)(flags.StringArray("param", nil, "`value` of $1 or the first ?; repeat it for $2 and so on"))
}

// values are all text, which a statement reads as the type of what each meets.
func (p params) values() []column.Value {
	values := make([]column.Value, len(p))
	for i, text := range p {
		values[i] = column.Value{Type: column.String, Text: text}
	}
	return values
}

// check finds a value that no statement would use.
func (p params) check(statements []string) error {
	if len(p) == 0 || len(statements) == 0 {
		return nil
	}
	used := 0
	for _, sql := range statements {
		outline, err := query.Inspect(sql)
		if err != nil && !session.IsSet(sql) {
			return nil // running it reports the error
		}
		used = max(used, outline.Parameters)
	}
	if used < len(p) {
		return wrongCallf("--param %q has no $%d in the SQL; in a shell, put the SQL in single quotes to keep its $", p[used], used+1)
	}
	return nil
}

func readScript(ctx context.Context, file string) (string, error) {
	var source io.Reader = &standardInput{ctx: ctx}
	if file != "" && file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return "", err
		}
		defer opened.Close()
		source = opened
	}
	// Windows editors and shells save with a byte-order mark, or as UTF-16.
	source = transform.NewReader(source, unicode.BOMOverride(encoding.Nop.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(source, maxScriptBytes+1))
	if len(text) > maxScriptBytes {
		return "", fmt.Errorf("the script is larger than %d MiB: split it", maxScriptBytes>>20)
	}
	return string(text), err
}
