package main

import (
	"errors"

	"github.com/spf13/cobra"

	"rig.internal/launcher/cmd/launcher/internal/history"
)

func newShowCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show RUN",
		Short: "Show what a run did, and what each step cost",
		Long: `Show a run: each hop and why it ended, where the money and the time went, and what
failed. RUN is an id, the unique start of one, or "last".`,
		Example: `  launcher show last --output json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one run: its id, the start of that, or `last`; `launcher runs` lists them")
			}
			return nil
		},
	}
	addOutputFlag(cmd, "json")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		runs, err := app.history()
		if err != nil {
			return err
		}
		entry, err := runs.Find(args[0])
		if errors.Is(err, history.ErrNotFound) || errors.Is(err, history.ErrAmbiguous) {
			return err
		}
		if err != nil {
			return failed(err)
		}
		run, err := runs.Read(entry)
		if err != nil {
			return failed(err)
		}
		return failed(writeJSON(app.stdout, run))
	}
	return cmd
}

func (a *app) history() (history.History, error) {
	machine, err := a.machine()
	return history.History{Machine: machine, Warn: func(warning string) { a.log.Warn(warning) }}, err
}
