package main

import (
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rig.internal/launcher/cmd/launcher/internal/report"
	"rig.internal/launcher/cmd/launcher/internal/sessions"
)

func newUsageCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage [FILE...]",
		Short: "Report what runs cost, and what they achieved for it",
		Long: `Report on the ledger, or on event files and raw pod logs (- is standard input).
An event counts once, however many files hold it. Times are UTC.

Keys of --by and --where: ` + strings.Join(report.KeyNames(), ", ") + ".",
		Example: `  launcher usage --since 7d --by day,spentModel
  launcher usage --sessions --by category,model
  kubectl logs -l app=agent --prefix --tail=-1 | launcher usage - --by agent,fallbackReason
  launcher usage ledgers/*.jsonl --outcomes merged.csv --output html > report.html`,
	}
	options := report.Options{Stdin: app.stdin}
	var reprice, withSessions bool
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&options.By, "by", []string{"model", "effort"}, "group by these `KEYS`")
	addWhereFlag(cmd, &options.Where)
	flags.StringVar(&options.Since, "since", "", "start at `WHEN`: a date, a time, or an age such as 7d")
	flags.StringVar(&options.Until, "until", "", "end with the date, or before the time, `WHEN`")
	flags.BoolVar(&withSessions, "sessions", false, "add the sessions that no launcher ran, from the CLIs' own files; arguments are then directories of those")
	flags.BoolVar(&reprice, "reprice", false, "price every run again with the present table, at the rates of the run's date")
	flags.StringVar(&options.OutcomesFile, "outcomes", "", "join a CSV or JSON Lines `FILE` of results, by runId, task, or repo and issue")
	flags.StringVar(&options.Success, "success", "", "the `COLUMN` of the outcomes that says yes or no (default success, else merged)")
	source := addFleetFlag(app, cmd)
	output := addOutputFlag(cmd, "text", "table", "json", "csv", "markdown", "html", "mermaid")
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(report.KeyNames(), cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		machine, err := app.machine()
		if err != nil {
			return err
		}
		if source.isFleet && len(files) > 0 && !withSessions {
			return errFleetWithFiles
		}
		ledger, err := source.ledger(cmd.Context(), machine, time.Time{})
		if err != nil {
			return err
		}
		options.Files, options.Ledger, options.Format, options.Now = files, ledger.Path, output.format, time.Now()
		if withSessions {
			options.Files = nil
			if options.Sessions, err = sessions.New(machine.Catalog, machine.Journal, os.Environ(), files); err != nil {
				return failed(err)
			}
		}
		if reprice {
			options.Reprice = machine.Catalog.Prices
			app.warn(options.Reprice.Warnings())
		}
		built, err := report.Build(options)
		if err != nil {
			return err
		}
		return failed(built.Write(app.stdout, app.warnOf))
	}
	return cmd
}
