package chain_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

// accountsHost puts each hop on an account of its own.
type accountsHost struct{ testHost }

func (h *accountsHost) Check(ctx context.Context, hop chain.Hop) provider.Readiness {
	readiness := h.testHost.Check(ctx, hop)
	readiness.Account = "account of " + hop.Name
	return readiness
}

func TestOneHopsMissSaysNothingOfAnothers(t *testing.T) {
	session := chain.Session{ID: "old", Family: "one"}
	misses := func() script { return script{"print": {fails(provider.SessionLost)}} }
	otherHome := mustPlan(`{"provider":"print","model":"claude-opus-5-5","providers":[{"name":"small","provider":"print","env":{"HOME":"/b"}}]}`, chain.Choices{})
	for name, tc := range map[string]struct {
		plan *chain.Plan
		job  chain.Job
		host chain.Host
		want string
	}{
		"the same account and home": {
			planWith(""), chain.Job{Resume: session}, &testHost{plays: misses()},
			"print:failed/session_lost small:skipped/session_lost exec:skipped/session_lost",
		},
		"another account": {planWith(""), chain.Job{Resume: session}, &accountsHost{testHost{plays: misses()}}, "print:failed/session_lost small:completed"},
		"another home":    {otherHome, chain.Job{Resume: session}, &testHost{plays: misses()}, "print:failed/session_lost small:completed"},
		"a known holder":  {otherHome, chain.Job{Resume: session, Holders: []string{"small"}}, &testHost{}, "small:completed"},
		"an earlier run's miss": {
			planWith(""), chain.Job{Resume: chain.Session{ID: "old", Family: "one", Lost: true, Account: "account of print"}}, &accountsHost{},
			"print:skipped/session_lost small:completed",
		},
		"a miss that names no account": {
			planWith(""), chain.Job{Resume: chain.Session{ID: "old", Family: "one", Lost: true}}, &accountsHost{},
			"print:skipped/session_lost small:skipped/session_lost exec:skipped/session_lost",
		},
	} {
		t.Run(name, func(t *testing.T) { expectTrail(t, tc.plan.Walk(t.Context(), tc.job, tc.host), tc.want) })
	}
}

func TestATasksThreadOutlivesAnotherAccountsMiss(t *testing.T) {
	host := &accountsHost{testHost{plays: script{
		"print": {afterTool(quotaFor(time.Hour), "git push")},
		"small": {fails(provider.SessionLost), fails(provider.Auth)},
		"exec":  {fails(provider.Auth)},
	}}}
	work := planWith("").Walk(t.Context(), chain.Job{Prompt: "task"}, host).Work
	if thread := work.Threads["one"]; thread.Session != "s1" || thread.Account != "account of print" {
		t.Errorf("the task keeps the thread %+v, want the first hop's", thread)
	}
}

func TestAnIncompleteRecordIsNeverABlankOne(t *testing.T) {
	host := &testHost{plays: script{"print": {afterTool(fails(provider.Crashed), "git push")}}}
	planWith("").Walk(t.Context(), chain.Job{Prompt: "task", Work: chain.Work{Incomplete: true}}, host)
	for _, launch := range host.launches {
		if !strings.Contains(launch.Opening.Prompt, "record of earlier work on this task is incomplete") {
			t.Errorf("%s was told %q", launch.Hop.Name, launch.Opening.Prompt)
		}
	}
}
