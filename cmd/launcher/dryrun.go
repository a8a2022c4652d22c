package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"rig.internal/launcher/run"
)

func (a *app) showDryRun(dry run.DryRun, format string) error {
	a.warn(dry.Warnings)
	blocks := make([]string, len(dry.Hops))
	for i, hop := range dry.Hops {
		blocks[i] = dryRunText(i+1, hop)
	}
	return a.show(format, dry, armText(dry)+strings.Join(blocks, "\n"))
}

func armText(dry run.DryRun) string {
	switch {
	case dry.ArmReason == "":
		return ""
	case dry.Arm == "":
		return "# in no arm of the experiment: " + dry.ArmReason + "\n\n"
	case dry.Profile != dry.Arm:
		return fmt.Sprintf("# arm %s of experiment %s, escalated to profile %s: %s\n\n", dry.Arm, dry.Experiment, dry.Profile, dry.ArmReason)
	}
	return fmt.Sprintf("# arm %s of experiment %s: %s\n\n", dry.Arm, dry.Experiment, dry.ArmReason)
}

// dryRunText is a hop as a shell would read it: comments, then its command.
func dryRunText(position int, hop run.DryRunHop) string {
	title := fmt.Sprintf("%d. %s", position, hop.Name)
	if hop.Name != hop.Provider {
		title += " (" + hop.Provider + ")"
	}
	title += fmt.Sprintf(": model %s (from %s)", hop.Model, hop.Sources["model"])
	if hop.Effort != "" {
		title += fmt.Sprintf(", effort %s (from %s)", hop.Effort, hop.Sources["effort"])
	}
	comments := []string{title, "route: " + cmp.Or(hop.Route, "the vendor's own")}
	if hop.Skip != "" {
		comments = append(comments, "skipped as "+hop.Skip+": "+hop.SkipMessage)
	}
	for _, name := range slices.Sorted(maps.Keys(hop.Details)) {
		comments = append(comments, name+": "+hop.Details[name])
	}

	var text strings.Builder
	for _, comment := range append(comments, estimateText(hop.Estimate)) {
		text.WriteString("# " + strings.Join(strings.Fields(comment), " ") + "\n")
	}
	if len(hop.Argv) == 0 {
		return text.String()
	}
	command := []string{"env"}
	for _, name := range hop.UnsetEnv {
		command = append(command, "-u", name)
	}
	for _, name := range slices.Sorted(maps.Keys(hop.Env)) {
		command = append(command, name+"="+hop.Env[name])
	}
	if len(command) == 1 {
		command = nil
	}
	return text.String() + shellescape.QuoteCommand(append(command, hop.Argv...)) + "\n"
}

func estimateText(e run.Estimate) string {
	if e.Runs == 0 {
		return "estimate: none, as the ledger has no like runs"
	}
	cost := "no price"
	if e.CostUSD != nil {
		cost = fmt.Sprintf("%s / %s (%d priced)", e.CostUSD.Median, e.CostUSD.P90, e.PricedRuns)
	}
	week := ""
	if e.WeekRatio != nil {
		week = fmt.Sprintf(", %.3f%% / %.3f%% of the week's quota", 100*e.WeekRatio.Median, 100*e.WeekRatio.P90)
	}
	return fmt.Sprintf("estimate (like runs: %d; median / 90th percentile): %s, %d / %d tokens, %.1fs / %.1fs%s",
		e.Runs, cost, e.Tokens.Median, e.Tokens.P90, float64(e.DurationMs.Median)/1000, float64(e.DurationMs.P90)/1000, week)
}
