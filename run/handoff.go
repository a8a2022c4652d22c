package run

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/brief"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	defaultHandoffTokens = 20_000
	// The least window of a model in the price table, of one asked for with [1m], and what is assumed of any other.
	knownWindow, longWindow, unknownWindow = 128_000, 1_000_000, 32_000
)

// briefBudget is a hop's handoffTokens, and at most a quarter of its model's window.
func (x *execution) briefBudget(settings provider.Settings) int {
	window, id := knownWindow, usage.ModelID(settings.Model)
	switch {
	case id != settings.Model:
		window = longWindow
	case x.machine.Catalog.Vendor(id) == "": // its operator knows better
		return cmp.Or(settings.HandoffTokens, unknownWindow/4)
	}
	return min(cmp.Or(settings.HandoffTokens, defaultHandoffTokens), window/4)
}

// handOver returns the prompt of a hop that takes over work, and the brief in it.
func (x *execution) handOver(ctx context.Context, launch chain.Launch) (prompt, text string, failure *provider.Failure) {
	handoff, hop := launch.Opening.Handoff, launch.Hop
	task := handoff.Task
	sources := brief.Sources{Log: handoff.Work.Tools.Log().Since(handoff.Since), Incomplete: handoff.Work.Incomplete}
	if handoff.Lineage {
		past := x.readLineage(ctx, launch.Opening.Resume, sources.Log.Began, handoff)
		if task = cmp.Or(task, past.task); task == "" {
			return "", "", provider.Failf(provider.SessionLost,
				"the files of session %s do not show its task; pass --fresh-prompt-file (freshPrompt in the API)", x.job.Resume.ID)
		}
		sources.Log, sources.Incomplete = past.log.FollowedBy(sources.Log), sources.Incomplete || past.isPartial
	}
	if hop.Settings.Handoff == "calls" { // only a clean start comes here, and it may be told no more than the task
		return brief.Prompt(task, "", launch.Opening.Prompt), "", nil
	}
	if len(sources.Log.Notes) > 0 || sources.Incomplete {
		for _, section := range brief.GitState(ctx, x.chain.Base.Workdir, x.chain.Base.Environ, sources.Log.Began) {
			sources.Git = append(sources.Git, x.chain.Secrets.Text(section))
		}
	}
	text = brief.Compose(sources, x.briefBudget(hop.Settings))
	return brief.Prompt(task, text, handoff.Instruction), text, nil
}

// past is what the files of a run's earlier sessions show.
type past struct {
	task      string
	log       brief.Log
	isPartial bool
}

// readLineage reads what the resumed session, if any, has not seen. It leaves out
// the work from until on, which the run has a record of.
func (x *execution) readLineage(ctx context.Context, resumed string, until time.Time, handoff *chain.Handoff) (p past) {
	var notes brief.Collector
	var known, taskAt time.Time
	read := func(id string, visit func(provider.Step)) {
		if err := x.readers[id](ctx, visit); err != nil {
			p.isPartial = true
			x.faults.warn("brief", "the brief lacks part of session "+id+": "+x.chain.Secrets.Text(err.Error()))
		}
	}
	if x.readers[resumed] != nil {
		read(resumed, func(step provider.Step) {
			known = slices.MaxFunc([]time.Time{known, step.Start, step.End}, time.Time.Compare)
		})
	}
	for _, session := range x.job.Lineage {
		if session.ID == resumed {
			continue
		}
		read(session.ID, func(step provider.Step) {
			note, matters := brief.NoteOf(step)
			switch {
			case !matters || !known.IsZero() && !step.Start.After(known):
			case step.Kind == provider.PromptStep:
				for _, note.Text = range brief.Unwrap(step.Words) {
					if taskAt.IsZero() || step.Start.Before(taskAt) {
						p.task, taskAt = note.Text, step.Start
					}
					notes.Add(note.Masked(x.chain.Secrets.Text))
				}
			case until.IsZero() || step.Start.Before(until):
				note.Step = ""
				notes.Add(note)
			}
		})
	}
	p.task, p.log = x.chain.Secrets.Known(p.task), notes.Log(x.chain.Secrets.Text)
	p.log = x.withoutWhatIsSaid(p.log, cmp.Or(handoff.Task, p.task), x.job.Prompt)
	if x.job.Clean {
		p.log = p.log.LastReply()
	}
	return p
}

// withoutWhatIsSaid drops the instructions that the prompt has anyway.
func (x *execution) withoutWhatIsSaid(log brief.Log, said ...string) brief.Log {
	for i, text := range said {
		said[i] = strings.TrimSpace(brief.Note{Text: text}.Masked(x.chain.Secrets.Text).Text)
	}
	log.Notes = slices.DeleteFunc(log.Notes, func(note brief.Note) bool {
		return note.Kind == provider.PromptStep && slices.Contains(said, strings.TrimSpace(note.Text))
	})
	return log
}
