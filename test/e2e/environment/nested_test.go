package environment

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func requestsFor(w *harness.World, model string) []standin.Request {
	return slices.DeleteFunc(w.API.Requests(), func(request standin.Request) bool { return request.Model != model })
}

// assertNested checks that the ledger has one exact event for each model, innermost
// first and each under the id of the next, and that the conductor has the same.
func assertNested(w *harness.World, models ...string) {
	w.T.Helper()
	events := w.Ledger()
	if len(events) != len(models) {
		w.T.Fatalf("the ledger has %d events, want %d", len(events), len(models))
	}
	for i, event := range events {
		parent := ""
		if i+1 < len(events) {
			parent = events[i+1].RunID
		}
		want := []any{models[i], usage.Completed, parent, harness.AgentID, "acme/shop", 7}
		if diff := cmp.Diff(want, []any{event.Model, event.Outcome, event.ParentRunID, event.AgentID, event.Repo, event.IssueNumber}); diff != "" {
			w.T.Errorf("event %d (-want +got):\n%s", i, diff)
		}
		w.AssertExact(event, requestsFor(w, models[i]))
	}
	if diff := cmp.Diff(events, w.Delivered()); diff != "" {
		w.T.Errorf("(-ledger +delivered):\n%s", diff)
	}
	w.AssertNothingLeft()
}

func TestWorkerDoesNotRideItsDispatchersGateway(t *testing.T) {
	w := newWorld(t)
	gateway := standin.NewAPI()
	defer gateway.Close()
	w.Env["LAUNCHER_MODEL"] = sonnet
	w.LLM(harness.Map{"provider": "claude-cli", "env": harness.Map{"ANTHROPIC_BASE_URL": gateway.URL, "ANTHROPIC_AUTH_TOKEN": "gateway-key"}})
	worker := w.Write("worker.yaml", "llm: {provider: claude-cli, model: "+opus+"}")
	gateway.Script(standin.Anthropic, standin.Shell("launcher run -c "+worker+" Work."), standin.Reply("Dispatched."))

	outer := w.Run("Dispatch.").Exits(0).Result().Event
	inner, requests := w.Ledger()[0], w.MainRequests()
	if len(requests) != 1 {
		t.Fatalf("the worker made %d requests on its own route, want 1", len(requests))
	}
	want := []any{opus, harness.ClaudeToken, outer.RunID}
	if diff := cmp.Diff(want, []any{requests[0].Model, requests[0].Credential, inner.ParentRunID}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	w.AssertExact(inner, w.API.Requests())
	w.AssertExact(outer, gateway.Requests())
}

// Claude starts Codex, which starts Codex, which starts Claude. The user's
// Codex passes its tools next to nothing, and the launcher has another name.
func TestNestedRunIsInTheLedger(t *testing.T) {
	const otherGPT = "gpt-5.5"
	w := newWorld(t)
	w.Link("agent", harness.Launcher(t))
	filter := "shell_environment_policy = {inherit = \"core\", include_only = [\"PATH\", \"HOME\"]}\n"
	w.Write(w.CodexHome+"/config.toml", w.API.CodexConfig()+filter)
	start := func(model string) standin.Step { return standin.Shell("agent run -m " + model + " Work.") }
	w.LLM(harness.Map{"provider": "claude-cli", "model": opus, "providers": harness.Map{"codex-cli": harness.Map{"model": sol}}})
	w.API.Script(standin.Anthropic, start(sol), standin.Reply("Innermost."), standin.Reply("Outermost."))
	w.API.Script(standin.OpenAI, start(otherGPT), start(sonnet), standin.Reply("Third."), standin.Reply("Second."))

	w.Run("Dispatch.", "--repo", "acme/shop", "--issue", "7").Exits(0)
	assertNested(w, sonnet, otherGPT, sol, opus)
}

func TestServerOfAnAPIHopStartsARunInTheSameFormat(t *testing.T) {
	w := newWorld(t)
	w.UseAPIKeys()
	w.Env["LAUNCHER_CONDUCTOR_FORMAT"] = "basic"
	w.Character(harness.Map{
		"mcpServers": harness.Map{"tools": harness.Map{"command": harness.Program(t, "test/mcpserver")}},
		"llm":        harness.Map{"provider": "anthropic", "model": opus, "env": harness.Map{"OPENAI_BASE_URL": "http://hop.invalid", "AGENT_ID": "hop"}},
	})
	w.API.Script(standin.OpenAI, standin.Shell("env >inner"), standin.Reply("Worked."))
	w.Write("worker.json", `{"mcpServers": {"tools": {"command": "`+harness.Program(t, "test/mcpserver")+`"}}, "llm": {"provider": "openai-api"}}`)
	w.API.Script(standin.Anthropic, standin.Shell("launcher run -c ../worker.json -m "+sol+" Work."), standin.Reply("Dispatched."))

	outer := w.Run("Dispatch.").Exits(0).Result().Event
	inner, delivered := w.Ledger()[0], w.Delivered()[0]
	got := []any{inner.ParentRunID, inner.AgentID, requestsFor(w, sol)[0].Credential, inner.CacheReadTokens > 0, delivered.CacheReadTokens > 0}
	if diff := cmp.Diff([]any{outer.RunID, harness.AgentID, harness.OpenAIKey, true, false}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := seen(w, "inner", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"); len(got) > 0 {
		t.Errorf("the inner run's server saw %q", got)
	}
	w.AssertExact(outer, requestsFor(w, opus))
}

func TestKilledNestedRunsKeepTheirParentAndLeaveNoCredentials(t *testing.T) {
	w := newWorld(t)
	w.UseAPIKeys()
	w.Character(harness.Map{
		"mcpServers": harness.Map{"tools": harness.Map{"command": harness.Program(t, "test/mcpserver")}},
		"llm":        harness.Map{"provider": "anthropic", "model": opus},
	})
	w.API.Script(standin.Anthropic,
		standin.Shell("echo $$ >pid; exec launcher run Work."),
		standin.Shell("env >staged; mv staged inner; sleep 600"))
	run := w.StartRun("Dispatch.", "--run-id", "outer")
	run.Await("the inner run's tool", func() bool { return w.Exists("work/inner") })
	if info, err := os.Stat(savedEnv(w, "inner")["PARENT_LAUNCHER_FILE"]); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the file is not private: %v, %v", info, err)
	}
	run.Signal(syscall.SIGSTOP) // so that it does not see the inner one die
	w.Shell("kill -KILL " + strings.TrimSpace(w.Read("work/pid")))
	run.Signal(syscall.SIGKILL).Wait()

	harness.Eventually(t, "both runs to be closed", func() bool {
		w.Launcher("flush")
		return len(w.Ledger()) == 2
	})
	var got []string
	for _, event := range w.Ledger() {
		got = append(got, string(event.Outcome)+" under "+event.ParentRunID)
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{"interrupted under ", "interrupted under outer"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	w.AssertNothingLeft()
}
