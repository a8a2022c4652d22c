package main

import (
	"fmt"
	"strings"
)

// measure is one line of the report.
type measure string

// What happened.
const (
	planned            measure = "runs"
	started            measure = "started"
	onRealCLIs         measure = "on the real CLIs"
	launchersSignalled measure = "launchers signalled"
	clisSignalled      measure = "CLIs signalled"
	metBadConductor    measure = "met a bad conductor"
	metFullDisk        measure = "met a full disk"
	inLedger           measure = "in the ledger"
	atConductor        measure = "at the conductor"
	completed          measure = "completed"
	recovered          measure = "closed by a later launcher"
	repeatedUnanswered measure = "posted again, with no 2xx recorded"
)

// What happened in the episodes.
const (
	episodes       measure = "episodes"
	episodeRuns    measure = "run ids"
	serversKilled  measure = "servers killed"
	serversDrained measure = "servers drained"
	disksFilled    measure = "disks filled in mid-task"
	deletes        measure = "DELETE requests"
	answeredAgain  measure = "run ids answered more than once"
	refusedIDs     measure = "run ids refused after a DELETE or a full disk"
	tasksResumed   measure = "tasks continued in their session"
	tasksHandedOn  measure = "tasks continued with a note of the earlier work"
)

// What a disk that is full at a run's start excuses.
const (
	conductorOnly     measure = "posted directly, and not in the ledger"
	ledgerOnly        measure = "in the ledger, with no room in the outbox and no direct post"
	logOnly           measure = "reached neither disk nor conductor; event in the log"
	killedWithoutDisk measure = "killed before anything could be written"
)

// What must be zero.
const (
	lost          measure = "lost"
	doubled       measure = "doubled in the ledger"
	repeated      measure = "repeated after a recorded 2xx"
	processesLeft measure = "processes left"
	journalsLeft  measure = "journals left"
	scratchLeft   measure = "scratch directories left"
	ranTwice      measure = "run ids that started a CLI twice"
	replayed      measure = "tasks replayed blind"
	conflicting   measure = "with two different events"
	miscounted    measure = "with the wrong tokens"
	broken        measure = "launchers that failed by themselves"
)

type report struct {
	counts  map[measure]int
	defects []string
}

func newReport() report { return report{counts: map[measure]int{}} }

func (rep *report) add(other report) {
	for what, count := range other.counts {
		rep.counts[what] += count
	}
	rep.defects = append(rep.defects, other.defects...)
}

func (rep *report) count(what measure, happened bool) {
	if happened {
		rep.counts[what]++
	}
}

func (rep *report) defect(what measure, format string, args ...any) {
	rep.counts[what]++
	rep.defects = append(rep.defects, string(what)+": "+fmt.Sprintf(format, args...))
}

func (rep report) String() string {
	var text strings.Builder
	section := func(title string, measures ...measure) {
		fmt.Fprintf(&text, "\n%s\n", title)
		for _, what := range measures {
			fmt.Fprintf(&text, "%6d %s\n", rep.counts[what], what)
		}
	}
	section("Campaign", planned, started, onRealCLIs, launchersSignalled, clisSignalled, metBadConductor, metFullDisk)
	section("Events", inLedger, atConductor, completed, recovered, repeatedUnanswered)
	section("Episodes", episodes, episodeRuns, serversKilled, serversDrained, disksFilled, deletes, answeredAgain, refusedIDs, tasksResumed, tasksHandedOn)
	section("Counted apart: runs that began on a full disk", conductorOnly, ledgerOnly, logOnly, killedWithoutDisk)
	section("Defects", lost, doubled, conflicting, ranTwice, replayed, repeated, miscounted, processesLeft, journalsLeft, scratchLeft, broken)
	return text.String()
}
