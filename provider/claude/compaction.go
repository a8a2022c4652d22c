package claude

import (
	"strings"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
)

// lastCompaction is the main loop's latest. Its summary comes after its end, as the next prompt.
type lastCompaction struct {
	step  steps.ID
	open  bool
	start time.Time
}

// setCompacting opens or closes the main loop's compaction.
func (a *account) setCompacting(on bool) {
	switch c := &a.compaction; {
	case on && !c.open:
		a.log.Release(c.step, time.Time{})
		*c = lastCompaction{step: a.log.Open(provider.CompactionStep, steps.Main, time.Time{}), open: true, start: time.Now()}
		a.log.Withhold(c.step)
		a.hasSideSteps = true
	case !on && c.open:
		a.log.Close(c.step, time.Time{}, false)
		c.open = false
	}
}

// readSummary takes the line of the prompt that follows a compaction.
func (a *account) readSummary(line []byte) {
	a.log.Say(a.compaction.step, summaryOf(line))
	a.log.Release(a.compaction.step, time.Time{})
}

// noteResponse takes the time of a response of the main loop. A compaction before it can get no summary now.
func (a *account) noteResponse(at time.Time) {
	if c := &a.compaction; c.step != 0 && !c.open && at.After(c.start) {
		a.log.Release(c.step, time.Time{})
		c.step = 0
	}
}

// summaryOf leaves out what the CLI says to the model around a summary.
func summaryOf(line []byte) string {
	text := promptOf(line)
	if _, summary, found := strings.Cut(text, "\nSummary:\n"); found {
		text = summary
	}
	text, _, _ = strings.Cut(text, "\n\nIf you need specific details from before compaction")
	return text
}
