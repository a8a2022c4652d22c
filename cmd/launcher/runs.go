package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rig.internal/launcher/cmd/launcher/internal/history"
	"rig.internal/launcher/cmd/launcher/internal/report"
)

// maxListed bounds the memory of a list; `events` streams.
const maxListed = 100_000

func newRunsCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List the latest runs, those in flight first",
		Long: `List the latest runs, those in flight first. A run's state is running, ended,
or orphaned if its launcher has died and no other has closed it yet. The status
of an ended run is its outcome. Give a run's id to "launcher show". Times are UTC.

` + keysHelp("--where", append(report.KeyNames(), history.StateKey)),
		Example: `  launcher runs
  launcher runs --since 1d --where outcome!=completed --where repo=acme/shop`,
		Args: noArgs,
	}
	var where history.Filter
	addWhereFlag(cmd, &where)
	since := cmd.Flags().String("since", "", "leave out runs that ended before `WHEN`: a date, a time, or an age such as 7d")
	limit := decimal(20)
	cmd.Flags().VarP(&limit, "limit", "n", "list at most `N` runs")
	source := addFleetFlag(app, cmd)
	output := addOutputFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if limit < 1 || limit > maxListed {
			return fmt.Errorf("--limit: use a number from 1 to %d; `launcher events` prints every run", maxListed)
		}
		start, err := report.ParseSince(*since, time.Now())
		if err != nil {
			return err
		}
		runs, err := app.history()
		if err != nil {
			return err
		}
		ledger, err := source.ledger(cmd.Context(), runs.Machine, start)
		if err != nil {
			return err
		}
		runs.Ledger = ledger.Path
		entries, more, err := runs.List(history.Query{Where: where, Since: start, Limit: int(limit)})
		if err != nil {
			return failed(err)
		}
		list := report.RunList{More: more}
		for _, entry := range entries {
			list.Add(entry.State, entry.Start, &entry.Event)
		}
		return app.show(output.format, list, list.Text())
	}
	return cmd
}

func addWhereFlag(cmd *cobra.Command, filter pflag.Value) {
	cmd.Flags().Var(filter, "where", "keep the runs where `K=V`, or K!=V (repeatable)")
}

// keysHelp lists the keys that some flags take, in lines that fit a terminal.
func keysHelp(flags string, keys []string) string {
	var lines []string
	for line := range slices.Chunk(keys, 6) {
		lines = append(lines, "  "+strings.Join(line, ", "))
	}
	return "Keys of " + flags + ":\n" + strings.Join(lines, ",\n")
}
