package main

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestMain(m *testing.M) { harness.Main(m) }

// Each case falsifies one thing in the record of a sound run.
func TestTheAuditFindsEachFalseClaim(t *testing.T) {
	t.Parallel()
	r := &run{
		plan:    plan{number: 1, scripts: scripts{standin.Main: {standin.Reply(replyOf(1))}}},
		session: session{subject: subjects["codex-cli"][0]}, world: harness.New(t),
	}
	r.play()
	markInexact := func(event *usage.Event, causes ...usage.InexactCause) {
		event.Exact, event.Hops[0].Inexact, event.Hops[0].InexactCauses = false, true, causes
	}
	for name, test := range map[string]struct {
		falsify func(*usage.Event)
		want    []defect
	}{
		"nothing":        {func(*usage.Event) {}, nil},
		"a token short":  {func(event *usage.Event) { event.Hops[0].Usage[0].OutputTokens-- }, []defect{falselyExact}},
		"a token more":   {func(event *usage.Event) { event.Hops[0].Usage[0].OutputTokens++ }, []defect{falselyExact, exceeding}},
		"another model":  {func(event *usage.Event) { event.Hops[0].Usage[0].Model = "gpt-6-luna" }, []defect{falselyExact, exceeding}},
		"half the cost":  {func(event *usage.Event) { event.CostUSD /= 2 }, []defect{falselyExact}},
		"twice the cost": {func(event *usage.Event) { event.CostUSD *= 2 }, []defect{falselyExact, exceeding}},
		"a false cause":  {func(event *usage.Event) { markInexact(event, usage.NoUsage) }, []defect{needlesslyInexact}},
		"no cause":       {func(event *usage.Event) { markInexact(event) }, []defect{causeless, needlesslyInexact}},
		"a failure":      {func(event *usage.Event) { event.Outcome = usage.Failed }, []defect{notCompleted}},
		"a doubt, after a reply as the time ran out": {func(event *usage.Event) {
			markInexact(event, usage.StoppedInCall)
			r.stop.timeout = time.Duration(event.DurationMs) * time.Millisecond
		}, nil},
		"a doubt, with time to spare": {func(event *usage.Event) {
			markInexact(event, usage.StoppedInCall)
			r.stop.timeout = time.Duration(event.DurationMs+1) * time.Millisecond
		}, []defect{needlesslyInexact}},
		"a remark": {func(*usage.Event) { r.result.Text = remark }, []defect{falseReply}},
		"no event": {func(*usage.Event) { r.events = nil }, []defect{notOneEvent}},
	} {
		r.events, r.result, r.stop = r.world.Ledger(), r.process.Result(), stop{}
		test.falsify(&r.events[0])

		if diff := cmp.Diff(test.want, slices.Sorted(maps.Keys(r.audit()))); diff != "" {
			t.Errorf("%s: defects (-want +got):\n%s", name, diff)
		}
	}
}

// `show` makes any record add up, so each case spoils one where only the audit can see it.
func TestTheAuditFindsEachFalseStep(t *testing.T) {
	t.Parallel()
	r := &run{
		plan:    plan{number: 1, scripts: scripts{standin.Main: {standin.Reply(replyOf(1))}}},
		session: session{subject: subjects["codex-cli"][0]}, world: harness.New(t),
	}
	r.play()
	path := filepath.Join(r.world.State, "records", r.events[0].EventID+".jsonl")
	sound := r.world.Read(path)
	for _, test := range []struct{ was, now, want string }{
		{`"inputTokens":100`, `"inputTokens":99`, "as no other request has"},
		{`"outputTokens":20`, `"outputTokens":19`, "but was served 20"},
		{`"step":`, `"lost":`, "the written steps add up to"},
		{`"costUsd":0.`, `"costUsd":1.`, "the written steps add up to"},
	} {
		steps, ending, _ := strings.Cut(sound, `{"ended"`)
		r.world.Write(path, strings.ReplaceAll(steps, test.was, test.now)+`{"ended"`+ending)

		r.stepFaults = r.world.StepFaults(r.events[0], r.requests, false)

		harness.AssertContains(t, r.audit()[wrongSteps], test.want)
	}
}
