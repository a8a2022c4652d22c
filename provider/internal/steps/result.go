package steps

import (
	"maps"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/internal/agentcli"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

// Reply is the words with which the main loop ended a turn, in all their parts.
// Words that come before a tool call are none.
type Reply struct {
	Text string
	// CutOff says that the model had more to say, but reached its limit of tokens.
	CutOff bool
}

// Replied gives the main loop's reply, after which it makes no request unless it is Prompted again.
func (l *Log) Replied(reply Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reply, l.mayBeCalling = &reply, false
}

// Doubt notes causes that the steps cannot show, such as a missing file.
func (l *Log) Doubt(causes ...usage.InexactCause) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, cause := range causes {
		l.doubt(cause)
	}
}

func (l *Log) doubt(cause usage.InexactCause) {
	if !slices.Contains(l.causes, cause) {
		l.causes = append(l.causes, cause)
	}
}

// Causes says why the attempt would not be exact if it ended now.
func (l *Log) Causes() []usage.InexactCause {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.causesNow()
}

// causesNow is the one rule of exactness, for a live end and for recovery.
func (l *Log) causesNow() []usage.InexactCause {
	causes := slices.Clone(l.causes)
	inCall, inTool := false, false
	held := map[ID]bool{}
	for _, step := range l.open {
		held[step.parent] = held[step.parent] || step.holdsAgent
	}
	for id, step := range l.open {
		inCall = inCall || step.callsModel || step.Kind == provider.AgentStep && !held[id]
		inTool = inTool || step.parent == Main && step.Kind == provider.ToolStep
	}
	// The main loop's next request needs the result of every tool that it has called.
	if inCall || l.mayBeCalling && !inTool {
		causes = append(causes, usage.StoppedInCall)
	}
	if l.untotaled {
		causes = append(causes, usage.UnrecordedCalls)
	}
	if l.outputless && (l.toolCalls > 0 || l.reply != nil && l.reply.Text != "") {
		causes = append(causes, usage.NoUsage)
	}
	slices.Sort(causes)
	return slices.Compact(causes)
}

// Finish closes what is still open, and returns all of a result that follows
// from the steps. failure is nil if the CLI or the API says that it is done.
// warned holds the provider's own warnings.
func (l *Log) Finish(failure *provider.Failure, warned warnings.List) provider.Result {
	l.mu.Lock()
	defer l.mu.Unlock()
	result := provider.Result{Failure: failure, Model: l.model, Turns: l.turns, ToolCalls: l.toolCalls, InexactCauses: l.causesNow()}
	result.Inexact = len(result.InexactCauses) > 0
	for _, id := range slices.Sorted(maps.Keys(l.withheld)) {
		l.release(id, l.withheld[id])
	}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(l.open))) {
		l.open[id].Unfinished, l.open[id].withheld = true, false
		l.close(id, time.Time{}, true)
	}
	result.Calls = l.spent.calls
	if len(result.Calls) > maxCalls {
		result.Calls = l.spent.sums
	}

	var reply Reply
	if l.reply != nil {
		reply = *l.reply
	}
	result.Text = reply.Text
	if failure == nil {
		result.Failure = l.judge(reply, &warned)
	}
	l.warnOfEarlierModels(&warned)
	if slices.Contains(result.InexactCauses, usage.NoUsage) {
		warned.Add("an answer came without usable token counts, so the run's totals may be short")
	}
	if l.nestedCLI != "" {
		warned.Add(agentcli.Warning(l.nestedCLI))
	}
	result.Warnings = warned.Lines
	return result
}

// warnOfEarlierModels names those that the result's Model, which is the last one, would hide.
func (l *Log) warnOfEarlierModels(warned *warnings.List) {
	evident := []string{pricing.Normalize(l.model), pricing.Normalize(usage.ModelID(l.request.Settings.Model))}
	for _, model := range l.models {
		if !slices.Contains(evident, pricing.Normalize(model)) {
			warned.Addf("%s answered some turns, and %s the last; check any gateway or setting that changes the model", model, l.model)
		}
	}
}

// judge fails an attempt that ended by itself and has nothing to show for it.
func (l *Log) judge(reply Reply, warned *warnings.List) *provider.Failure {
	switch blank := strings.TrimSpace(reply.Text) == ""; {
	case blank && reply.CutOff:
		return provider.Failf(provider.BadReply, "the reply reached the token limit before it had any words")
	case blank && l.toolCalls == 0:
		return provider.Failf(provider.BadReply, "the model answered with neither words nor a tool call")
	case blank:
		warned.Add("the agent ended with no reply")
	case reply.CutOff:
		warned.Add("the reply was cut off at the token limit; raise maxTokens or shorten the conversation")
	}
	return nil
}

// RanCommand looks for another agent's CLI in a command line. OpenTool does so
// for a shell tool; this is for a command that some other tool ran.
func (l *Log) RanCommand(line string) {
	if name := agentcli.InCommand(line); name != "" {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.nestedCLI = name
		l.doubt(usage.NestedCLI)
	}
}
