package chain_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/expect"
)

const twoCLIs = `{"provider": "print", "model": "` + opus + `", "providers": [{"name": "exec", "model": "` + sol + `"}]`

var verdict = chain.Choices{Role: chain.Role{ReplySchema: json.RawMessage(`{"enum": ["PASS", "FAIL"]}`)}}

func TestAMissIsSentBackTwiceAndThenTheChainGoesOn(t *testing.T) {
	host := &testHost{plays: map[string][]play{"exec": {{text: "It passes."}, {text: `{"reply": "PASS"}`}}}}
	outcome := mustPlan(twoCLIs+"}", verdict).Walk(t.Context(), chain.Job{Prompt: "Review."}, host)

	expect.Equal(t, "attempts", trail(outcome.Event), strings.Repeat("print:failed/bad_reply ", 3)+"exec:failed/bad_reply exec:completed")
	expect.Equal(t, "reply", []string{outcome.Text, string(outcome.Structured)}, []string{`"PASS"`, `"PASS"`})
	expect.Equal(t, "resumed", outcome.Event.Resumed, false)
	var sessions []string
	for _, launch := range host.launches {
		sessions = append(sessions, launch.Opening.Resume)
		expect.Equal(t, "is sent back", strings.Contains(launch.Opening.Prompt, "does not match"), launch.Opening.Resume != "")
	}
	expect.Equal(t, "sessions", sessions, []string{"", "s1", "s1", "", "s4"})
}

func TestAHopsAttemptsShareItsTurns(t *testing.T) {
	host := &testHost{plays: map[string][]play{"print": {{output: 1}, {output: 1}}}}
	outcome := mustPlan(`{"model": "`+opus+`", "maxTurns": 2}`, verdict).Walk(t.Context(), chain.Job{Prompt: "Review."}, host)

	expect.Equal(t, "attempts", trail(outcome.Event), "print:failed/bad_reply print:failed/bad_reply")
	expect.Equal(t, "turns left", host.launches[1].Hop.Settings.MaxTurns, 1)
	expect.Equal(t, "text and error", []string{outcome.Text, outcome.Error}, []string{"", "print: bad_reply: its reply does not match the replySchema"})
}

func TestAnUnretriedErrorResumesTheSessionWithBackoff(t *testing.T) {
	busy := play{failure: &provider.Failure{Reason: provider.Overloaded, Unretried: true}}
	working := busy
	working.tool = "make"
	const failed = "print:failed/overloaded "
	for name, c := range map[string]struct {
		plays       func() []play
		want        string
		least, most time.Duration
	}{
		"once":               {func() []play { return []play{busy} }, failed + "print:completed", 375 * time.Millisecond, 500 * time.Millisecond},
		"up to maxRetries":   {func() []play { return []play{busy, busy, busy} }, strings.Repeat(failed, 3) + "exec:completed", time.Second, 2 * time.Second},
		"anew after work":    {func() []play { return []play{busy, busy, working} }, strings.Repeat(failed, 3) + "print:completed", time.Second, 2 * time.Second},
		"as the server asks": {func() []play { return []play{limitedFor(9 * time.Second)} }, "print:failed/rate_limit print:completed", 9 * time.Second, 9 * time.Second},
		"not for long":       {func() []play { return []play{limitedFor(time.Hour)} }, "print:failed/rate_limit exec:completed", 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			host, began := &testHost{plays: map[string][]play{"print": c.plays()}}, time.Now()
			outcome := mustPlan(twoCLIs+"}", chain.Choices{}).Walk(t.Context(), chain.Job{Prompt: "Work."}, host)
			expect.Equal(t, name, trail(outcome.Event), c.want)
			if took := time.Since(began); took < c.least || took > c.most {
				t.Errorf("%s: it paused for %s", name, took)
			}
			for _, launch := range host.launches[1:] {
				expect.Equal(t, name+": resumes", launch.Opening.Resume == "s1", launch.Hop.Name == "print")
			}
		})
	}
}

func limitedFor(wait time.Duration) play {
	return play{failure: &provider.Failure{Reason: provider.RateLimit, Unretried: true, ResetAt: time.Now().Add(wait)}}
}

func TestAHopThatCannotHonourTheRoleIsSkipped(t *testing.T) {
	const config = `{"provider": "http", "model": "` + sol + `", "providers": [{"name": "print", "model": "` + opus + `"}]}`
	for name, c := range map[string]struct {
		choices chain.Choices
		images  []provider.Image
	}{
		"read-only": {choices: chain.Choices{Role: chain.Role{ReadOnly: true}}},
		"schema":    {choices: verdict},
		"image":     {images: []provider.Image{{Path: "/a.png"}}},
	} {
		host := &testHost{plays: map[string][]play{"print": {{text: `"PASS"`}}}}
		outcome := mustPlan(config, c.choices).Walk(t.Context(), chain.Job{Prompt: "Look.", Images: c.images}, host)
		expect.Equal(t, name, trail(outcome.Event), "http:skipped/unavailable print:completed")
		expect.Equal(t, name, host.launches[0].Opening.Images, c.images)
	}
}

func TestAChangeOfMeaningIsACaution(t *testing.T) {
	const exec, prefix = `{"name": "exec", "model": "` + sol + `"`, `{"provider": "print", "model": "` + opus + `", `
	for config, want := range map[string]string{
		twoCLIs + `}`:                           "",
		twoCLIs + `, "permissionMode": "plan"}`: "permissionMode plan does not hold",
		twoCLIs + `, "permissionMode": "plan", "readOnly": true}`:                           "",
		twoCLIs + `, "permissionMode": "acceptEdits"}`:                                      "",
		twoCLIs + `, "extraArgs": ["--no-write"]}`:                                          "does not get that hop's extraArgs",
		prefix + `"extraArgs": ["-x"], "providers": [` + exec + `, "extraArgs": []}]}`:      "",
		prefix + `"extraArgs": ["-x"], "fallbackProviders": ["tui"]}`:                       "",
		prefix + `"providers": [{"name": "print", "readOnly": true}, ` + exec + `}]}`:       "it is not readOnly",
		prefix + `"providers": [{"name": "print", "replySchema": {}}, ` + exec + `}]}`:      "not held to the same replySchema",
		prefix + `"permissionMode": "plan", "providers": [{"name": "http", "model": "m"}]}`: "",
	} {
		plan := mustPlan(config, chain.Choices{})
		got := strings.Join(plan.Warnings, "\n")
		if !strings.Contains(got, want) || (len(plan.Cautions) == 0) != (want == "") {
			t.Errorf("%s: got %q, want %q", config, got, want)
		}
	}
}

func TestATasksSessionPassesToAnotherProfileWithAWarning(t *testing.T) {
	const config = `{"model": "` + opus + `", "profiles": {"reviewer": {}, "harder": {}}, "escalation": [{"fromRound": 2, "profile": "harder"}]}`
	host := &testHost{plays: map[string][]play{"print": {{tool: "edit", failure: provider.Failf(provider.Auth, "as scripted")}}}}
	job := chain.Job{Prompt: "Go on.", Work: mustPlan(config, chain.Choices{}).Walk(t.Context(), chain.Job{Prompt: "Write."}, host).Work}
	for want, choices := range map[string]chain.Choices{"to profile reviewer": {Flags: chain.Overrides{Profile: "reviewer"}}, "": {Round: 2}} {
		got := strings.Join(mustPlan(config, choices).Walk(t.Context(), job, host).Warnings, "\n")
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
