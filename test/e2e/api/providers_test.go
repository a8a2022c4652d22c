package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// useChatAgent makes the fleet's chat agent the config, pointed at the stand-in,
// with tools in place of its empty list.
func useChatAgent(w *harness.World, tools string) {
	release := w.Read(filepath.Join(harness.Root(w.T), "test/testdata/fleet/apps/dashecorp/rig-e-helmrelease.yaml"))
	for old, replacement := range map[string]string{"http://127.0.0.1:8000": w.API.URL, "tools: []": tools} {
		if !strings.Contains(release, old) {
			w.T.Fatalf("the release no longer has %q", old)
		}
		release = strings.Replace(release, old, replacement, 1)
	}
	w.ConfigFile("rig-e-helmrelease.yaml", release)
}

func TestChatAgentAnswersAfterAnHTTPAndAnMCPTool(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	invoices := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `"%s owes 12"`, r.FormValue("tenant"))
	}))
	defer invoices.Close()
	useChatAgent(w, fmt.Sprintf("tools: [{url: %q, endpoints: [{method: GET, path: /invoices, description: Open invoices}]}]\n"+
		"      mcpServers: {notes: {command: %q}}", invoices.URL, harness.Program(t, "test/mcpserver")))
	w.API.Script(standin.OpenAI,
		standin.Step{Tool: &standin.ToolCall{Name: "get_invoices", Input: `{"query":"tenant=acme"}`}},
		standin.Step{Tool: &standin.ToolCall{Name: "mcp_notes_echo", Input: `{"text":"reminded"}`}},
		standin.Reply("You owe 12."))

	result := w.Run("What do I owe?").Exits(0).Result()
	event, requests := result.Event, w.API.Requests()
	got := []any{result.Text, result.Warnings, event.Model, event.Turns, event.Billing, event.CostUSD.Float(), event.Priced, event.Exact, event.Substituted}
	want := []any{"You owe 12.", []string{}, "Qwen/Qwen2.5-32B-Instruct-AWQ", 3, usage.SelfHosted, 0.0, true, true, false}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	harness.AssertContains(t, string(requests[2].Body), "You are Rig-E.", `"temperature":0.3`, "acme owes 12", "echo: reminded")
	w.AssertTokens(event, requests)
	if delivered := w.Delivered(); len(delivered) != 1 || len(w.Ledger()) != 1 || delivered[0].EventID != event.EventID {
		t.Errorf("the conductor got %+v", delivered)
	}
	w.AssertNothingLeft()
}

func TestChatAgentOverflowsItsContext(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	useChatAgent(w, "tools: []")
	w.API.Script(standin.OpenAI, standin.Fail(standin.ContextOverflow))
	result := w.Run("A long story.").Exits(1).Result()
	if result.Event.Reason != "context_overflow" || len(w.API.Requests()) != 1 {
		t.Errorf("got %+v after %d requests", result, len(w.API.Requests()))
	}
	harness.AssertContains(t, result.Error, "maximum context length is 32768")
}

func TestDryRunShowsAddressAndSettings(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.UseAPIKeys()
	useChatAgent(w, "tools: []")
	for _, format := range []string{"text", "json"} {
		shown := w.Launcher("run", "--dry-run", "--output", format).Exits(0).Stdout()
		harness.AssertContains(t, shown, w.API.URL+"/v1/chat/completions", "temperature", "0.3", "maxTurns", "self-hosted")
		if strings.Contains(shown, harness.OpenAIKey) {
			t.Errorf("the %s dry-run shows the key", format)
		}
	}
}

func TestHopsAndCLIHopsHandWorkOver(t *testing.T) {
	t.Parallel()
	models := map[standin.Vendor]string{standin.Anthropic: "claude-opus-5-5", standin.OpenAI: "gpt-6.1-sol"}
	vendors := map[string]standin.Vendor{"claude-cli": standin.Anthropic, "anthropic": standin.Anthropic, "codex-cli": standin.OpenAI, "openai-api": standin.OpenAI}
	for from, to := range map[string]string{"claude-cli": "openai-api", "openai-api": "claude-cli", "codex-cli": "anthropic", "anthropic": "codex-cli"} {
		t.Run(from+" to "+to, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.UseAPIKeys()
			w.Character(harness.Map{
				"mcpServers": harness.Map{"tools": harness.Map{"command": harness.Program(t, "test/mcpserver")}},
				"llm": harness.Map{
					"provider": from, "model": models[vendors[from]], "dangerouslyBypassApprovalsAndSandbox": true,
					"providers": harness.Map{to: harness.Map{"model": models[vendors[to]]}},
				},
			})
			w.API.Script(vendors[from], standin.Shell("echo once >>first-step"), standin.Fail(standin.Quota))
			w.API.Script(vendors[to], standin.Reply("Finished."))

			result := w.Run("Take two steps.").Exits(0).Result()
			event, requests := result.Event, w.MainRequests()
			if diff := cmp.Diff([]string{"Finished.", to, "quota", "once\n"}, []string{result.Text, event.Hop, event.FallbackReason, w.Read("work/first-step")}); diff != "" {
				t.Error(diff)
			}
			harness.AssertContains(t, strings.Join(requests[len(requests)-1].UserTexts, "\n"), "Take two steps.", "first-step")
			w.AssertTokens(event, w.API.Requests())
			w.AssertNothingLeft()
		})
	}
}

func TestUsageOutlivesAKilledLauncher(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.UseAPIKeys()
	w.Character(harness.Map{
		"mcpServers": harness.Map{"tools": harness.Map{"command": harness.Program(t, "test/mcpserver")}},
		"llm":        harness.Map{"provider": "anthropic", "model": "claude-opus-5-5"},
	})
	w.API.Script(standin.Anthropic, standin.Shell("true"), standin.Shell("touch busy; sleep 600"))
	run := w.StartRun("Work.")
	run.Await("the second tool call", func() bool { return w.Exists("work/busy") })
	run.Signal(syscall.SIGKILL).Wait()

	w.Launcher("flush").Exits(0)
	events := w.Delivered()
	if len(events) != 1 || events[0].Outcome != usage.Interrupted || events[0].Turns != 2 || events[0].CostUSD != w.ListPrice(events[0], w.API.Requests()) {
		t.Fatalf("the conductor got %+v", events)
	}
	w.AssertTokens(events[0], w.API.Requests())
	w.AssertNothingLeft()
}
