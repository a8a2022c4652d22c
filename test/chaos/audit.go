package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/usage"
)

// records is everything that the audit compares.
type records struct {
	ledger    map[string][]usage.Event // by run
	receipts  map[string][]receipt     // by run, in order of arrival
	launchers map[string]*launcher
}

func (c *campaign) audit(runs []*run, lastFlush *launcher) report {
	all := records{ledger: readLedger(c.world), receipts: map[string][]receipt{}, launchers: c.launchers}
	for _, got := range c.conductor.taken() {
		all.receipts[got.event.RunID] = append(all.receipts[got.event.RunID], got)
	}
	result := newReport()
	unrecorded := 0
	for _, r := range runs {
		if r.killed && r.noRoom {
			unrecorded++
		}
		result.describe(r, all)
		result.checkKept(r, all)
		result.checkSingle(r, all)
		result.checkRepeats(r, all)
		result.checkTokens(r, all)
	}
	for name, l := range c.launchers {
		if log := l.log.String(); l.hung || l.code == 2 || strings.Contains(log, "DATA RACE") {
			result.defect(broken, "%s hung, panicked or refused its input:\n%s", name, log)
		}
	}
	if lastFlush.code != 0 {
		result.defect(broken, "the last flush exited %d:\n%s", lastFlush.code, &lastFlush.log)
	}
	result.checkLeftovers(c.world, "the campaign", unrecorded)
	return result
}

// checkLeftovers looks for what outlived the last flush. Each unrecorded run,
// one that was killed with no journal, excuses one scratch directory.
func (rep *report) checkLeftovers(w *harness.World, where string, unrecorded int) {
	for pid, command := range w.Strays() {
		rep.defect(processesLeft, "%s: %d: %s", where, pid, command)
	}
	journals, _ := filepath.Glob(filepath.Join(w.State, "runs", "*.jsonl")) // the patterns are valid
	for _, journal := range journals {
		rep.defect(journalsLeft, "%s: %.2000s", where, w.Read(journal))
	}
	scratch, _ := filepath.Glob(filepath.Join(w.Tmp, "launcher-*"))
	for _, dir := range scratch[min(unrecorded, len(scratch)):] {
		rep.defect(scratchLeft, "%s: %s", where, filepath.Base(dir))
	}
}

// readLedger reads the file itself, since a reader that merges by id would
// hide a doubled line. A full disk may have torn some.
func readLedger(w *harness.World) map[string][]usage.Event {
	text, err := os.ReadFile(filepath.Join(w.State, "ledger.jsonl"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.T.Errorf("read the ledger: %v", err)
	}
	byRun := map[string][]usage.Event{}
	for line := range bytes.Lines(text) {
		var event usage.Event
		if json.Unmarshal(line, &event) == nil {
			byRun[event.RunID] = append(byRun[event.RunID], event)
		}
	}
	return byRun
}

// events returns every copy of a run's event.
func (all records) events(r *run) []usage.Event {
	events := append([]usage.Event(nil), all.ledger[r.id]...)
	for _, got := range all.receipts[r.id] {
		events = append(events, got.event)
	}
	return events
}

func (rep *report) describe(r *run, all records) {
	events := all.events(r)
	rep.count(planned, true)
	rep.count(started, r.started())
	rep.count(onRealCLIs, r.real)
	rep.count(launchersSignalled, r.signalled && !r.atCLI)
	rep.count(clisSignalled, r.signalled && r.atCLI)
	rep.count(metBadConductor, r.metBadConductor)
	rep.count(metFullDisk, r.metFullDisk)
	rep.count(inLedger, len(all.ledger[r.id]) > 0)
	rep.count(atConductor, len(all.receipts[r.id]) > 0)
	rep.count(completed, len(events) > 0 && events[0].Outcome == usage.Completed)
	rep.count(recovered, len(events) > 0 && events[0].Outcome == usage.Interrupted)
	if !r.signalled && r.code != 0 {
		rep.defect(broken, "%s exited %d, though nothing signalled it:\n%s", r.plan, r.code, &r.log)
	}
}

func (rep *report) checkKept(r *run, all records) {
	stored, posted := len(all.ledger[r.id]) > 0, len(all.receipts[r.id]) > 0
	switch {
	case stored && posted, !r.started() && !stored && !posted:
	case r.noRoom && posted:
		rep.count(conductorOnly, true)
	case r.noRoom && stored && (r.metBadConductor || r.killed):
		rep.count(ledgerOnly, true)
	case r.noRoom && r.metBadConductor && strings.Contains(r.log.String(), `"`+usage.EventType+`"`):
		rep.count(logOnly, true)
	case r.noRoom && r.killed:
		rep.count(killedWithoutDisk, true)
	default:
		rep.defect(lost, "%s; in the ledger: %t, at the conductor: %t\n%s", r.plan, stored, posted, &r.log)
	}
}

func (rep *report) checkSingle(r *run, all records) {
	if lines := len(all.ledger[r.id]); lines > 1 {
		rep.defect(doubled, "%s has %d lines", r.plan, lines)
	}
	events := all.events(r)
	for _, event := range events {
		if diff := cmp.Diff(events[0], event); diff != "" {
			rep.defect(conflicting, "%s:\n%s", r.plan, diff)
			return
		}
	}
}

// checkRepeats allows an event to come again only if its last sender cannot
// have recorded a 2xx.
func (rep *report) checkRepeats(r *run, all records) {
	receipts := all.receipts[r.id]
	for i, got := range receipts {
		sender := all.launchers[got.sender]
		switch {
		case got.key != got.event.EventID:
			rep.defect(conflicting, "%s was posted with the key %q", r.plan, got.key)
		case i == len(receipts)-1:
		case !got.answered || sender.killed || sender.metFullDisk && r.noRoom || sender.gaveUp():
			rep.count(repeatedUnanswered, true)
		default:
			rep.defect(repeated, "%s: %s had a 2xx, yet %s posted it again", r.plan, got.sender, receipts[i+1].sender)
		}
	}
}

// gaveUp says that the launcher's wait for some answer ran out, as can happen
// on a loaded machine even when the answer is prompt.
func (l *launcher) gaveUp() bool {
	return strings.Contains(l.log.String(), "no answer from the conductor: context")
}

// checkTokens holds an event to a count that is not the launcher's. It may be
// short, and must then say so, only if a signal cut a CLI off before it had
// written a call down, or a killed launcher had no room to note a hop.
func (rep *report) checkTokens(r *run, all records) {
	events := all.events(r)
	if len(events) == 0 {
		return
	}
	served, event := r.inputServed(), events[0]
	mayBeShort := r.signalled && (r.atCLI || r.real) || r.killed && r.noRoom
	if event.InputTokens > served || event.InputTokens < served && (event.Exact || !mayBeShort) {
		rep.defect(miscounted, "%s was served %d input tokens; its event has %d, exact: %t", r.plan, served, event.InputTokens, event.Exact)
	}
}
