package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/usage"
)

// opening is how the fake CLI was started.
type opening struct {
	Resumed bool
	Prompt  string
}

// runRecord is all that is known of one run id once its episode is over.
type runRecord struct {
	*taskRun
	where             string
	openings          []opening
	ledger, delivered []usage.Event
}

func (e *episode) audit(rep *report) {
	rep.count(episodes, true)
	rep.count(serversKilled, e.viaServer && e.signal == syscall.SIGKILL)
	rep.count(serversDrained, e.viaServer && e.signal == syscall.SIGTERM)
	rep.count(disksFilled, e.fillsDisk)
	for _, task := range e.tasks {
		canceled := task.cancel != never
		rep.count(deletes, canceled)
		first := e.recordOf(task.first)
		rep.checkOneRun(first)
		rep.checkRefusals(first, canceled || e.fillsDisk)
		// A DELETE may end one request, but the id's last request follows every DELETE.
		if len(first.results) == 0 && !e.fillsDisk {
			rep.defect(lost, "%s never gave a result: %v", first.where, first.refusals)
		}
		if task.next != nil {
			next := e.recordOf(task.next)
			rep.checkOneRun(next)
			rep.checkRefusals(next, false)
			rep.checkContinued(first, next)
		}
	}
	rep.checkLeftovers(e.world, e.String(), 0)
}

func (e *episode) recordOf(r *taskRun) runRecord {
	record := runRecord{
		taskRun: r, where: fmt.Sprintf("%s, %s on %s", e.episodePlan, r.id, r.provider), ledger: readLedger(e.world)[r.id],
		delivered: slices.DeleteFunc(e.world.Delivered(), func(event usage.Event) bool { return event.RunID != r.id }),
	}
	for line := range strings.Lines(e.world.Read(r.env["FAKE_OPENINGS"])) {
		var opened opening
		if err := json.Unmarshal([]byte(line), &opened); err != nil {
			e.world.T.Fatalf("the openings of %s: %v", r.id, err)
		}
		record.openings = append(record.openings, opened)
	}
	return record
}

// events returns every copy of the run's event.
func (r runRecord) events() []usage.Event { return slices.Concat(r.ledger, r.delivered, r.results) }

// checkOneRun holds a run id to one CLI and one event, the same wherever it is found.
func (rep *report) checkOneRun(r runRecord) {
	rep.count(episodeRuns, true)
	rep.count(answeredAgain, len(r.results) > 1)
	if len(r.openings) > 1 {
		rep.defect(ranTwice, "%s", r.where)
	}
	if len(r.ledger) > 1 {
		rep.defect(doubled, "%s has %d lines", r.where, len(r.ledger))
	}
	events := r.events()
	for _, event := range events {
		if diff := cmp.Diff(events[0], event); diff != "" {
			rep.defect(conflicting, "%s:\n%s", r.where, diff)
			break
		}
	}
	stored, posted := len(r.ledger) > 0, len(r.delivered) > 0
	switch {
	case stored && posted, len(r.openings) == 0 && len(events) == 0:
	case posted && r.noRoom:
		rep.count(conductorOnly, true)
	default:
		rep.defect(lost, "%s; in the ledger: %t, at the conductor: %t", r.where, stored, posted)
	}
}

// checkRefusals allows a 409 or a 503 only where the episode gave cause for one.
func (rep *report) checkRefusals(r runRecord, hasCause bool) {
	rep.count(refusedIDs, hasCause && len(r.refusals) > 0)
	for _, refused := range r.refusals {
		if !hasCause || refused.status != http.StatusConflict && refused.status != http.StatusServiceUnavailable {
			rep.defect(broken, "%s was refused: %s", r.where, refused)
		}
	}
}

// checkContinued looks at the run that followed a task's unfinished work.
func (rep *report) checkContinued(first, next runRecord) {
	finished := slices.ContainsFunc(first.events(), func(event usage.Event) bool { return event.Outcome == usage.Completed })
	switch {
	case len(next.openings) == 0:
		rep.defect(broken, "%s started no CLI: %+v", next.where, next.results)
	case finished || !first.toolSeen.Load():
	case next.openings[0].Resumed:
		rep.count(tasksResumed, true)
	case strings.Contains(next.openings[0].Prompt, "## Work already done"):
		rep.count(tasksHandedOn, true)
	default:
		rep.defect(replayed, "%s was told only %q", next.where, next.openings[0].Prompt)
	}
}
