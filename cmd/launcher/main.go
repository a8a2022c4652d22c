// Command launcher runs a coding agent's task on a chain of CLIs and model
// APIs, and reports exactly what ran and what it cost.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"rig.internal/launcher/internal/proc"
)

// The exit codes; a signal n gives exitSignal+n.
const (
	exitFailed    = 1
	exitUsage     = 2
	exitStopped   = 3
	exitRetryable = 75
	exitSignal    = 128
)

// exitError ends the program with a code. Any other error from a command is
// bad input, and gives exitUsage.
type exitError struct {
	code int
	err  error // nil if the command has said all there is to say
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

// failed marks an error that is not the caller's fault.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return exitError{code: exitFailed, err: err}
}

func main() {
	os.Exit(execute())
}

func execute() int {
	// Caught, not ignored: a closed stdout must not kill a run before it is
	// recorded, and children would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	defer proc.Adopt()()

	app := newApp()
	err := newRootCommand(app).Execute()
	_ = app.log.Sync()
	if err == nil {
		return 0
	}
	code := exitUsage
	if exit, ok := errors.AsType[exitError](err); ok {
		code, err = exit.code, exit.err
	}
	switch {
	case errors.Is(err, syscall.EPIPE):
		return exitSignal + int(syscall.SIGPIPE) // quietly, as under `| head`
	case err != nil:
		fmt.Fprintln(os.Stderr, "launcher:", err)
	}
	return code
}
