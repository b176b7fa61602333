// Command glimpse builds stratified samples of large tables and answers SQL from
// them, with error bounds that hold.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/config"
)

// commands are in the order of the help.
var commands = []func(*app) *cobra.Command{
	demoCommand,
	buildCommand,
	queryCommand,
	serveCommand,
	tablesCommand,
	describeCommand,
	adviseCommand,
	auditCommand,
	exportCommand,
	verifyCommand,
	compactCommand,
	deleteCommand,
	dropCommand,
	gcCommand,
	versionCommand,
}

const (
	exitFailure   = 1
	exitWrongCall = 2
)

// wrongCall is an error in the arguments or settings.
type wrongCall struct{ error }

func wrongCallf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait for the cleanup
	a := &app{out: screen.New(os.Stdout), log: screen.NewLog(screen.New(os.Stderr), false), releaseSignals: stop}
	root := rootCommand(a)
	root.SetArgs(protectComments(args))
	command, err := root.ExecuteContextC(ctx)
	if err != nil && a.config == nil { // cobra or the settings refused the call
		err = wrongCall{err}
		_ = a.configure(command) // for the form of the log alone
	}
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(wrongCall)) || errors.Is(err, builder.ErrOptions):
		a.log.Error(fmt.Errorf("%w\nSee %s --help", err, command.CommandPath()))
		return exitWrongCall
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	a.log.Error(err)
	return exitFailure
}

// protectComments keeps SQL that opens with a -- comment from being read as a flag.
func protectComments(args []string) []string {
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(arg, "--") && strings.ContainsFunc(name, unicode.IsSpace) && strings.Contains(arg, "\n") {
			args[i] = " " + arg
		}
	}
	return args
}

func rootCommand(a *app) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "glimpse",
		Short: "Fast answers to SQL from prebuilt samples, with error bounds that hold",
		Example: `  glimpse demo
  glimpse build flights flights.csv.gz --strata carrier
  glimpse query "SELECT carrier, avg(distance) FROM flights GROUP BY carrier WITH ERROR 5%"`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			if err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups()); err != nil {
				return err
			}
			return a.configure(command)
		},
	}
	config.AddFlags(root.PersistentFlags(), "store", "config", "log-format")
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	return root
}

// arguments accepts exactly the named arguments.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("missing %s", names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
