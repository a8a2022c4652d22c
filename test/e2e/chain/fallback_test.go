package chain

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

const (
	opus   = "claude-opus-5-5"
	sonnet = "claude-sonnet-5-5"
	sol    = "gpt-6.1-sol"
)

// newWorld has Claude, then Codex, with more keys laid over llm.
func newWorld(t *testing.T, more harness.Map) *harness.World {
	t.Helper()
	t.Parallel()
	w := harness.New(t)
	configure(w, more)
	return w
}

func configure(w *harness.World, more harness.Map) {
	llm := harness.Map{
		"provider": "claude-cli", "model": opus, "effort": "high",
		"dangerouslyBypassApprovalsAndSandbox": true,
		"providers":                            harness.Map{"codex-cli": harness.Map{"model": sol}},
	}
	maps.Copy(llm, more)
	w.LLM(llm)
}

func requestsTo(w *harness.World, vendor standin.Vendor) []standin.Request {
	return slices.DeleteFunc(w.MainRequests(), func(r standin.Request) bool { return r.Vendor != vendor })
}

func lastPrompt(request standin.Request) string {
	return strings.TrimSpace(request.UserTexts[len(request.UserTexts)-1])
}

// assertFitsSchema validates an event against the published schema, and fails on
// a field that the schema does not have.
func assertFitsSchema(t *testing.T, event string) {
	t.Helper()
	path := filepath.Join(harness.Root(t), "schema", "event.schema.json")
	document, err := jsonschema.FileLoader{}.Load("file://" + path)
	if err != nil {
		t.Fatal(err)
	}
	root, _ := document.(map[string]any)
	definitions, _ := root["$defs"].(map[string]any)
	for _, object := range append(slices.Collect(maps.Values(definitions)), root) {
		if object, _ := object.(map[string]any); object["properties"] != nil {
			object["additionalProperties"] = false
		}
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource(path, root); err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(event))
	if err == nil {
		err = compiler.MustCompile(path).Validate(value)
	}
	if err != nil {
		t.Errorf("%s\n%v", event, err)
	}
}

func TestFallbackEndsInOneEvent(t *testing.T) {
	w := newWorld(t, nil)
	w.Env["DEPLOY_TOKEN"] = "a-secret-of-the-pod"
	w.API.Script(standin.Anthropic,
		standin.Step{Shell: "echo a-secret-of-the-pod > pushed", Tokens: &pricing.Tokens{Input: 100, Output: 20}}, standin.Fail(standin.Quota))
	w.API.Script(standin.OpenAI, standin.Step{Text: "All done.", Tokens: &pricing.Tokens{Input: 1000, CacheRead: 2000, Output: 50}})

	run := w.StartRun("Ship the fix.", "--repo", "acme/shop", "--issue", "42", "--label", "arm=a=b", "--run-id", "r1").Exits(0)
	result := run.Result()
	event := result.Event
	harness.AssertAttempts(t, event, "claude-cli:failed/quota codex-cli:completed")
	w.AssertExact(event, w.API.Requests())
	got := fmt.Sprintln(result.Text, event.Hop, event.Model, event.Effort, event.RequestedProvider, event.RequestedModel, event.Fallback,
		event.FallbackReason, event.Substituted, event.CostUSD, event.Billing, event.Turns, event.Category, event.RunID, event.RunLabels)
	if want := "All done. codex-cli gpt-6.1-sol high claude-cli claude-opus-5-5 true quota true $0.0035 subscription 2 work r1 map[arm:a=b]\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}

	handed := lastPrompt(requestsTo(w, standin.OpenAI)[0])
	if !strings.HasPrefix(handed, "Ship the fix.\n") || !strings.Contains(handed, "echo [redacted] > pushed") {
		t.Errorf("Codex was told: %s", handed)
	}
	if moved := run.Live("PROVIDER_FALLBACK"); len(moved) != 1 || moved[0]["from"] != "claude-cli" || moved[0]["to"] != "codex-cli" || moved[0]["reason"] != "quota" {
		t.Errorf("fallback events: %v", moved)
	}

	posts, ledger := w.Conductor.Posts(), w.Launcher("events").Exits(0).Stdout()
	if len(posts) != 1 || posts[0].Header.Get("Idempotency-Key") != event.EventID || strings.Count(ledger, "\n") != 1 {
		t.Errorf("%d posts, and the ledger has: %s", len(posts), ledger)
	}
	assertFitsSchema(t, ledger)
	logged := 0
	for line := range strings.Lines(run.Stderr()) {
		var fields usage.Event
		if !json.Valid([]byte(line)) {
			t.Errorf("a log line is not JSON: %s", line)
		} else if json.Unmarshal([]byte(line), &fields) == nil && fields.EventID == event.EventID && fields.CostUSD == event.CostUSD {
			logged++
		}
	}
	if all := run.Stdout() + run.Stderr() + ledger; logged != 1 || strings.Contains(all, "a-secret-of-the-pod") || strings.Contains(run.Stderr()+ledger, "Ship the fix") {
		t.Errorf("the event is logged %d times, or a secret or the prompt got out: %s", logged, all)
	}
	w.AssertNothingLeft()
}

func TestLeavesAFailingAPIAfterTwoRetries(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.Anthropic, standin.Fail(standin.ServerError))
	w.API.Script(standin.OpenAI, standin.Reply("From Codex."))

	if stdout := w.Launcher("run", "The task.").Exits(0).Stdout(); stdout != "From Codex.\n" {
		t.Errorf("stdout: %q", stdout)
	}
	harness.AssertAttempts(t, w.Ledger()[0], "claude-cli:failed/overloaded codex-cli:completed")
	if tries := len(requestsTo(w, standin.Anthropic)); tries != 3 {
		t.Errorf("%d requests, want 3", tries)
	}
	if prompt := lastPrompt(requestsTo(w, standin.OpenAI)[0]); prompt != "The task." {
		t.Errorf("with no tool run, the prompt became %q", prompt)
	}
}

func TestNeverStartsAHopWithNoCredential(t *testing.T) {
	w := newWorld(t, harness.Map{"authMode": "subscription"})
	w.Env["CLAUDE_CODE_OAUTH_TOKEN"] = ""
	w.LogOutCodex()
	run := w.StartRun("The task.").Exits(1)
	result := run.Result()
	harness.AssertAttempts(t, result.Event, "claude-cli:skipped/no_credential codex-cli:skipped/no_credential")
	if event := result.Event; len(run.Live("CLI_STARTED"))+len(w.API.Requests()) > 0 || event.Hop+event.Model+string(event.Billing) != "" || result.Retryable {
		t.Errorf("something ran: %+v", result)
	}
	assertFitsSchema(t, w.Launcher("events").Stdout())
}

func TestWithEveryHopOutOfQuota(t *testing.T) {
	w := newWorld(t, nil)
	soon := time.Now().Add(2 * time.Hour).Truncate(time.Second)
	w.API.Script(standin.Anthropic, standin.Step{Fault: standin.Quota, ResetAt: soon.Add(time.Hour), Forever: true})
	w.API.Script(standin.OpenAI, standin.Step{Fault: standin.Quota, ResetAt: soon, Forever: true})

	for _, attempts := range []string{"claude-cli:failed/quota codex-cli:failed/quota", "claude-cli:skipped/cooldown codex-cli:skipped/cooldown"} {
		run := w.StartRun("The task.").Exits(75)
		result := run.Result()
		harness.AssertAttempts(t, result.Event, attempts)
		if !result.Retryable || !result.RetryAt.Equal(soon) || !strings.Contains(result.Error, "usage_limit_reached") || result.Text != "" {
			t.Errorf("want a retry at %v: %+v", soon, result)
		}
		if len(run.Live("PROVIDER_EXHAUSTED")) != 1 {
			t.Errorf("no PROVIDER_EXHAUSTED in %s", run.Stdout())
		}
	}
}

func TestStaysOnItsHopWhenTold(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.Anthropic, standin.Fail(standin.UnknownModel))
	harness.AssertAttempts(t, w.Run("The task.", "--no-fallback").Exits(1).Result().Event, "claude-cli:failed/model_unavailable")
	configure(w, harness.Map{"fallbackOn": []string{"quota"}})
	harness.AssertAttempts(t, w.Run("The task.").Exits(1).Result().Event, "claude-cli:failed/model_unavailable")
}

func TestASickFallbackDoesNotHoldUpTheFirstHop(t *testing.T) {
	w := newWorld(t, nil)
	// A probe of this Codex would hang until it timed out, and leave its mark.
	w.Write("bin/codex", "#!/bin/sh\ntouch "+w.Path("probed")+"\nexec sleep 600\n")
	harness.AssertAttempts(t, w.Run("The task.").Exits(0).Result().Event, "claude-cli:completed")
	if w.Exists("probed") {
		t.Error("the fallback's CLI was started, though the first hop served")
	}
}
