package claude

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/test/providertest"
)

var interactiveRecordings = []string{
	"2.1.281-tool-turn", "2.1.281-subagent-outlives-stop", "2.1.358-subagent-ends-before-stop",
	"2.1.281-max-turns-then-resume", "2.1.281-failures", "2.1.358-failures",
}

// recordedRun is one run of a recording, and what the API served it.
type recordedRun struct {
	name                        string
	hooks, transcript, subagent []string
	served                      map[string]pricing.Tokens
}

// responses counts those of the main loop.
func (r *recordedRun) responses() int {
	ids := map[string]bool{}
	for _, text := range r.transcript {
		var line envelope
		if intake.Decode([]byte(text), &line); line.Type == "assistant" && !line.Message.synthetic() {
			ids[line.Message.ID] = true
		}
	}
	return len(ids)
}

func recordedRuns(tb testing.TB, name string) []*recordedRun {
	var runs []*recordedRun
	for _, text := range recording(tb, "interactive/"+name+".jsonl") {
		var line struct {
			Run                        string
			Hook, Transcript, Subagent json.RawMessage
			Served                     json.RawMessage
		}
		must(tb, json.Unmarshal([]byte(text), &line))
		if line.Run != "" {
			runs = append(runs, &recordedRun{name: line.Run, served: map[string]pricing.Tokens{}})
		}
		var served message
		switch run := runs[len(runs)-1]; {
		case line.Hook != nil:
			run.hooks = append(run.hooks, string(line.Hook))
		case line.Transcript != nil:
			run.transcript = append(run.transcript, string(line.Transcript))
		case line.Subagent != nil:
			run.subagent = append(run.subagent, string(line.Subagent))
		case intake.Decode(line.Served, &served) && served.Usage.Input > 0:
			run.served[served.Model] = run.served[served.Model].Add(served.Usage.tokens())
		}
	}
	return runs
}

// stillTerminal is a CLI that runs on and shows the same thing.
type stillTerminal string

func (stillTerminal) running() bool    { return true }
func (s stillTerminal) screen() string { return string(s) }
func (stillTerminal) stderr() string   { return "" }
func (stillTerminal) close() proc.Exit { return proc.Exit{} }

// watchHooks follows hooks that come 100 ms apart, until the run ends itself.
func watchHooks(ctx context.Context, a *attempt, hooks ...string) provider.Result {
	calls := make(chan hookCall)
	fed := *a
	fed.hooks = &hookServer{calls: calls}
	go func() {
		for _, text := range hooks {
			var call hookCall
			intake.Decode([]byte(text), &call.hook)
			time.Sleep(100 * time.Millisecond)
			select {
			case calls <- call:
			case <-ctx.Done():
				return
			}
		}
	}()
	r := newInteractiveRun(&fed)
	r.terminal = stillTerminal("Pick one")
	r.watch(ctx)
	time.Sleep(time.Second)
	return r.finish(ctx, proc.Exit{})
}

// inBubble runs a test on a fake clock, with an attempt made outside it: a
// goroutine that reads a pipe would hold the clock still.
func inBubble(t *testing.T, c cli, request provider.Request, test func(context.Context, *testing.T, *attempt)) {
	_, a := newAttempt(t, c, request)
	a.account.Began = time.Time{} // the recordings are older than any resume
	a.watchFiles()
	synctest.Test(t, func(t *testing.T) {
		var ctx context.Context
		ctx, a.stop = context.WithCancelCause(t.Context())
		a.changed = everySecond(t.Context())
		test(ctx, t, a)
	})
}

// everySecond stands for a watcher, on the fake clock.
func everySecond(ctx context.Context) <-chan struct{} {
	ticks := make(chan struct{}, 1)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
			if len(ticks) == 0 {
				ticks <- struct{}{}
			}
		}
	}()
	return ticks
}

func TestRecordedInteractiveRuns(t *testing.T) {
	t.Parallel()
	wants := map[string]struct {
		reason provider.Reason
		text   string
	}{
		"tool": {"completed", "MAIN1"}, "sub": {"completed", "MAIN2"}, "race": {"completed", "MAIN2"},
		"cap": {reason: provider.MaxTurns}, "resume": {"completed", "REPLY-main"},
		"quota": {reason: provider.Quota}, "429": {reason: provider.RateLimit}, "401": {reason: provider.Auth},
		"529": {reason: provider.Overloaded}, "long": {reason: provider.ContextOverflow},
		"404": {reason: provider.ModelUnavailable}, "refusal": {reason: provider.Refusal},
	}
	for _, name := range interactiveRecordings {
		runs := recordedRuns(t, name)
		for _, run := range runs {
			t.Run(name+"/"+run.name, func(t *testing.T) {
				request := newRequest(t, envOAuthToken+"=token")
				path := transcriptPath(request)
				switch run.name {
				case "cap":
					request.Settings.MaxTurns = 2
				case "resume":
					request.Resume = session
					appendLines(t, path, runs[0].transcript...)
				}
				inBubble(t, cli{interactive: true}, request, func(ctx context.Context, t *testing.T, a *attempt) {
					appendLines(t, path, run.transcript...)
					appendLines(t, agentPath(request, "a"), run.subagent...)
					logQuietRun(t, a, run.responses())

					result := watchHooks(ctx, a, run.hooks...)

					same(t, "reason", reasonOf(result.Failure), wants[run.name].reason)
					same(t, "text", result.Text, wants[run.name].text)
					same(t, "tokens", providertest.ByModel(result.Calls), run.served)
					same(t, "inexact", result.Inexact, false)
					if run.name == "quota" {
						same(t, "has a reset", result.Failure.ResetAt.IsZero(), false)
					}
					if run.name == "401" {
						same(t, "has advice", strings.HasSuffix(result.Failure.Message, "; check or replace "+envOAuthToken), true)
					}
				})
			})
		}
	}
}

func TestOnlyARequestMadeAfterAReplyWithdrawsIt(t *testing.T) {
	t.Parallel()
	_, a := newAttempt(t, cli{interactive: true}, newRequest(t))
	talk := newInteractiveRun(a).talk
	talk.read(&hook{Event: "Stop", Reply: "Approved."})

	appendLines(t, a.path(debugFile), longAgo(sent("sdk")))
	a.account.refresh()
	same(t, "withdrawn by its own request, logged late", talk.withdrawReply(), false)

	appendLines(t, a.path(debugFile), sent("sdk"))
	a.account.refresh()
	same(t, "withdrawn by the next", talk.withdrawReply(), true)
}

func TestSilenceAtTheStartIsADialog(t *testing.T) {
	t.Parallel()
	inBubble(t, cli{interactive: true}, newRequest(t), func(ctx context.Context, t *testing.T, a *attempt) {
		began := time.Now()
		result := watchHooks(ctx, a)
		same(t, "reason", reasonOf(result.Failure), provider.Stalled)
		same(t, "the silence ends it, and not the limit on a whole start", time.Since(began) < maxStart, true)
		same(t, "quotes the screen", strings.HasSuffix(result.Failure.Message, "Pick one"), true)
		same(t, "session", result.Session, "")
	})
}

var debugLines = []string{
	`2026-12-25T09:20:37.937Z [DEBUG] MCP server "slow": Starting connection with timeout of 30000ms`,
	`2026-12-25T09:20:37.939Z [DEBUG] MCP server "dead": Connection failed after 12ms (ENOENT): ENOENT: no such file or directory`,
	`2026-12-25T09:20:38.954Z [DEBUG] MCP server "good": Successfully connected (transport: stdio) in 1024ms`,
	`2026-12-25T09:20:42.001Z [ERROR] API error (attempt 1/3): 500 500 {"error":{"message":"401 "}}`,
	`2026-12-25T09:20:42.501Z [ERROR] API error (attempt 2/3): 401 401 {"error":{"type":"authentication_error"}}`,
	`2026-12-25T09:20:42.502Z [DEBUG] A tool wrote: [ERROR] API error (attempt 3/3): 401 401`,
}

func TestDebugLog(t *testing.T) {
	t.Parallel()
	log := newDebugLog("")
	for _, line := range debugLines {
		log.read([]byte(line))
	}
	same(t, "servers", log.servers, map[string]serverState{"slow": serverStarting, "dead": serverDead, "good": serverReady})
	same(t, "refusals", log.refusals, 1)
}

func TestDebugLogTellsOfAResponseThatBrokeOff(t *testing.T) {
	t.Parallel()
	for line, cut := range map[string]bool{
		"[WARN] Stream connection error (ECONNRESET) — retrying streaming (1/10)":                               true,
		"[WARN] Stream connection closed (ECONNRESET) after 1 block(s) yielded — finalizing partial response":   true,
		"[WARN] Stream ended cleanly inside open block 0 (stop_reason=null) — treating as a dropped connection": true,
		"[WARN] Streaming stall detected: 31.0s gap between events (stall #1)":                                  false,
		"[DEBUG] Stream started - received first chunk":                                                         false,
	} {
		request := newRequest(t)
		_, a := newAttempt(t, cli{interactive: true}, request)
		appendLines(t, a.path(debugFile), "2026-12-25T10:00:00.000Z "+line)

		a.account.refresh()

		var saved checkpoint
		must(t, json.Unmarshal(request.Observer.(*providertest.Observer).Saved, &saved))
		same(t, line, len(saved.Causes) > 0, cut)
	}
}

const usersState = `{"big":12345678901234567890,"half":"\ud83d","projects":{"/w":{"hasTrustDialogAccepted":false,"history":["x"]},"/other":{}}}`

func TestConsentLosesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	link, target := filepath.Join(dir, ".claude.json"), filepath.Join(dir, "target")
	must(t, os.WriteFile(target, []byte("\ufeff"+usersState+"\r\n"), 0o600))
	must(t, os.Symlink(target, link))

	must(t, consent{workdir: "/w", repository: "/w", apiKey: "sk-ant-api03-0123456789abcdefghij"}.record(t.Context(), link))

	data, err := os.ReadFile(target)
	must(t, err)
	same(t, ".claude.json", strings.Join(strings.Fields(string(data)), ""), `{"big":12345678901234567890,`+
		`"customApiKeyResponses":{"approved":["0123456789abcdefghij"]},"half":"\ud83d","hasCompletedOnboarding":true,"projects":{"/other":{},`+
		`"/w":{"hasClaudeMdExternalIncludesWarningShown":true,"hasTrustDialogAccepted":true,"history":["x"]}}}`)
	entries, err := os.ReadDir(dir)
	must(t, err)
	same(t, "files", len(entries), 2)
}

func TestConsentLeavesADamagedFileAlone(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), ".claude.json")
	must(t, os.WriteFile(path, []byte(`{"cut":`), 0o600))

	err := consent{}.record(t.Context(), path)

	same(t, "the error names the file", err != nil && strings.Contains(err.Error(), path), true)
	data, _ := os.ReadFile(path)
	same(t, "content", string(data), `{"cut":`)
}

func TestConsentWaitsForALockUnlessItIsStale(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), ".claude.json")
	must(t, os.Mkdir(path+".lock", 0o700))
	held := func(until time.Time) { must(t, os.Chtimes(path+".lock", until, until)) }

	held(time.Now().Add(time.Hour))
	ctx, cancel := context.WithTimeout(t.Context(), 3*lockPause)
	defer cancel()
	same(t, "waited", errors.Is(consent{}.record(ctx, path), context.DeadlineExceeded), true)

	held(time.Now().Add(-time.Hour))
	must(t, consent{}.record(t.Context(), path))
}
