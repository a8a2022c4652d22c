package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"rig.internal/launcher/run"
	"rig.internal/launcher/usage"
)

func newRunCommand(app *app) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Do one run, and record what it cost",
		Long: `Do one run: try each hop of the chain until one completes, and record one
TOKEN_USAGE event. The prompt is the argument and then each --prompt-file, or
else standard input.

Exit codes:
  0      completed, on any hop
  1      failed
  2      bad input; nothing ran
  3      stopped by a limit; the session can be resumed
  75     failed, but a hop will come back; try again later, or pass --wait
  128+n  canceled by signal n`,
		Example: `  launcher run --model claude-opus-5-5 --effort high "Fix the failing test"
  launcher run --config character.json --task acme/shop#42 --prompt-file task.md
  git diff | launcher run --model gpt-6.1-sol --read-only "Review this" --prompt-file -
  launcher run --continue --output json "Now add a test"
  launcher run --config character.json --dry-run`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) <= 1 {
				return nil
			}
			fix := "put it in quotes"
			if cmd.Flags().Changed("cli-arg") {
				fix += ", and give each word for the CLI a --cli-arg of its own"
			}
			return fmt.Errorf("the prompt is one argument, and there are %d; %s", len(args), fix)
		},
	}
	flags.register(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		runner, err := run.New(run.Options{ConfigFile: flags.config, Logger: app.log})
		if err != nil {
			return err
		}
		prompts := &promptReader{stdin: app.stdin}
		request, err := flags.read(args, prompts)
		if err != nil {
			return err
		}
		if !flags.dryRun {
			return app.run(runner, request, prompts, cmd.Flags(), flags.output.format)
		}
		dry, err := runner.DryRun(request)
		if err != nil {
			return err
		}
		dry.Warnings = slices.Concat(dry.Warnings, prompts.warnings, prompts.unread())
		return app.showDryRun(dry, flags.output.format)
	}
	return cmd
}

// signalError is the cause of a context that a signal ended.
type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return "by signal: " + e.signal.String() }

// untilSignal returns a context that ends with the first signal to stop. Later
// ones do nothing: a stop has its own time limit, and must get to record the run.
func untilSignal() context.Context {
	ctx, _ := catchSignals()
	return ctx
}

// catchSignals is untilSignal for a part of a command. After release, a signal ends the process again.
func catchSignals() (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for _, stop := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if stop != syscall.SIGHUP || !signal.Ignored(stop) { // as under nohup
			signal.Notify(signals, stop)
		}
	}
	go func() {
		received, _ := (<-signals).(syscall.Signal)
		cancel(signalError{received})
	}()
	return ctx, func() { signal.Stop(signals) }
}

// Stdout is written through a queue, so that a reader who stalls cannot stall the run.
const (
	outputQueue = 1024
	// outputGrace is how long a run that was told to stop waits for such a reader.
	outputGrace = 2 * time.Second
)

// run does a run, and shows it.
func (a *app) run(runner *run.Runner, request run.Request, prompts *promptReader, flags *pflag.FlagSet, format string) error {
	unread := prompts.unread()
	a.warn(slices.Concat(prompts.warnings, unread))
	ctx := untilSignal()
	live, written := make(chan *run.LiveEvent, outputQueue), make(chan error, 1)
	var result run.Result
	go func() {
		for event := range live {
			_ = writeJSON(a.stdout, event) // the result's own write reports a closed stdout
		}
		written <- writeResult(a.stdout, result, format)
	}()

	request.OnEvent = func(event run.LiveEvent) {
		if a.console != nil && (format != "jsonl" || !a.console.redraws) {
			a.console.showLive(event)
		}
		if format == "jsonl" && len(live) < cap(live) {
			live <- &event
		}
	}
	result, err := runner.Run(ctx, request)
	if err != nil {
		return err
	}
	if unread == nil { // a pipe's writer may have been slow
		unread = prompts.unread()
		a.warn(unread)
	}
	result.Warnings = slices.Concat(result.Warnings, prompts.warnings, unread)
	a.report(result)
	if event := result.Event; event.SessionID != "" && (event.Outcome == usage.Canceled || event.Outcome == usage.Stopped && a.console != nil) {
		a.log.Info(resumeCommand(flags, event.SessionID))
	}
	close(live)

	select {
	case err = <-written:
	case <-ctx.Done():
		select {
		case err = <-written:
		case <-time.After(outputGrace):
		}
	}
	if err != nil {
		a.log.Warn("cannot write the result, though the run is recorded: " + err.Error())
	}
	if code := exitCodeOf(ctx, result); code != 0 {
		return exitError{code: code}
	}
	return nil
}

// report says on stderr how the run ended.
func (a *app) report(result run.Result) {
	show := "launcher show " + result.Event.EventID
	if a.console == nil {
		if result.Error != "" {
			a.log.Error(result.Error, zap.String("see", show))
		}
		return
	}
	if result.RetryAt != nil {
		a.console.draw("no hop can run now; try again at " + result.RetryAt.Local().Format(time.DateTime) + ", or pass --wait")
	}
	a.console.showCost(result.Event)
	if outcome := result.Event.Outcome; result.Event.Hop != "" && (outcome == usage.Failed || outcome == usage.Stopped) {
		a.console.draw("see what it did: " + show)
	}
}

func writeResult(out io.Writer, result run.Result, format string) error {
	if format != "text" {
		return writeJSON(out, result)
	}
	if result.Text == "" {
		return nil
	}
	_, err := io.WriteString(out, strings.TrimSuffix(result.Text, "\n")+"\n")
	return err
}

func exitCodeOf(ctx context.Context, result run.Result) int {
	signaled, _ := context.Cause(ctx).(signalError) //nolint:errorlint // untilSignal does not wrap it
	switch outcome := result.Event.Outcome; {
	case outcome == usage.Completed:
		return 0
	case outcome == usage.Stopped:
		return exitStopped
	case outcome == usage.Canceled:
		return exitSignal + int(signaled.signal)
	case result.Retryable:
		return exitRetryable
	}
	return exitFailed
}
