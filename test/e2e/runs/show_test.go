package runs

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/test/tracetest"
)

type listed struct {
	RunID, EventID, State, Outcome string
	CostUSD                        float64
}

func list(w *harness.World, flags ...string) []listed {
	var got struct{ Runs []listed }
	w.Launcher(append([]string{"runs", "--output", "json"}, flags...)...).Exits(0).Decode(&got)
	return got.Runs
}

// under returns the lines of show's text that follow a heading.
func under(t *testing.T, text, heading string) string {
	t.Helper()
	_, rest, found := strings.Cut(text, "\n\n"+heading)
	if !found {
		t.Fatalf("no %q in:\n%s", heading, text)
	}
	lines, _, _ := strings.Cut(rest, "\n\n")
	return lines
}

func TestShowAloneExplainsADearRunThatCrashed(t *testing.T) {
	t.Parallel()
	const secret = "planted-7f3a9c51e2d84b06"
	w := harness.New(t)
	receiver := tracetest.NewReceiver(t)
	w.Env["DEPLOY_TOKEN"], w.Env["LAUNCHER_TRACES"], w.Env["OTEL_EXPORTER_OTLP_ENDPOINT"] = secret, "otlp", receiver.URL
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5", "permissionMode": "bypassPermissions",
		"command": w.Write("claude", "#!/bin/sh\necho $$ >"+w.Path("pid")+"\nexec claude \"$@\"\n")})
	w.Write("work/migrate", "#!/bin/sh\nprintf 'as "+secret+": <script>no</script> such table\\a\\n'\nexit 3\n")
	w.API.Script(standin.Anthropic,
		standin.Shell("echo a long log"),
		standin.Step{Text: "I will use " + secret, Shell: "./migrate --key " + secret, Tokens: &pricing.Tokens{Input: 90_000, Output: 50}},
		standin.Shell("touch busy; sleep 600"), standin.Fail(standin.Quota))
	run := w.Start("run", "--log-format", "text", "Migrate.")
	run.AwaitStderr("Bash touch busy; sleep 600")
	run.Await("the last tool", func() bool { return w.Exists("work/busy") })
	w.Shell("kill -KILL " + w.Read("pid"))

	log := run.Exits(1).Stderr()
	harness.AssertContains(t, log, " so far · turn ")
	_, id, _ := strings.Cut(strings.TrimSpace(log), "see what it did: launcher show ")
	text, page := w.Launcher("show", id).Exits(0).Stdout(), w.Launcher("show", id, "--output", "html").Exits(0).Stdout()
	harness.AssertContains(t, under(t, text, "Hops"), "failed (crashed)", "transcript: "+w.Home)
	harness.AssertContains(t, under(t, text, "Failed"), "Bash: ./migrate --key", `<script>no</script> such table\a`)
	harness.AssertContains(t, under(t, text, "Still open"), "sleep 600")
	harness.AssertContains(t, strings.Join(strings.Split(under(t, text, "Dearest calls"), "\n")[1:3], "\n"), "90.0k in", "after Bash: echo a long log")
	harness.AssertContains(t, page, `&lt;script&gt;no&lt;/script&gt; such table\a`)
	for name, out := range map[string]string{"log": log, "text": text, "page": page, "record": w.Read(w.State + "/records/" + id + ".jsonl")} {
		if strings.Contains(out, secret) || strings.ContainsAny(out, "\x1b\a\r") {
			t.Errorf("the %s has the secret or a control character: %q", name, out)
		}
	}
	if trace := string(receiver.Bytes()); strings.Contains(trace, secret) || !strings.Contains(trace, "execute_tool Bash") {
		t.Errorf("the trace has the secret, or lacks the tools: %q", trace)
	}

	if err := os.RemoveAll(w.State + "/records"); err != nil {
		t.Fatal(err)
	}
	harness.AssertContains(t, w.Launcher("show", id[:len(id)-4]).Exits(0).Stdout(), "failed (crashed)", "Money   claude-opus-5-5 $0.", "has expired")
}

func TestFollowEndsWithTheRunOrItsLauncher(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	follow := func() *harness.Process {
		follower := w.Start("show", "last", "--follow")
		follower.Await("the open tool", func() bool { return strings.Contains(follower.Stdout(), " started ") })
		return follower
	}
	killed := w.StartBusyFake("--run-id", "job", "--task", "cart")
	follower := follow()
	if runs := list(w); len(runs) != 1 || runs[0].State != "running" {
		t.Errorf("in flight, the list is %+v", runs)
	}
	harness.AssertContains(t, w.Launcher("show", "last").Exits(0).Stdout(), "\nrunning · ", " · agent test-agent · task cart · ")
	killed.Signal(syscall.SIGKILL).Wait()
	harness.AssertContains(t, follower.Exits(0).Stdout(), "\norphaned · ", "launcher flush")
	orphan := list(w)[0]

	second := w.StartBusyFake("--run-id", "job")
	follower = follow()
	w.Write("gate", "")
	event := second.Exits(0).Result().Event
	harness.AssertContains(t, follower.Exits(0).Stdout(), " took ", "\ncompleted · ")

	if diff := cmp.Diff([]listed{{"job", event.EventID, "ended", "completed", event.CostUSD.Float()}}, list(w, "--where", "outcome!=interrupted")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	harness.AssertContains(t, w.Launcher("runs").Exits(0).Stdout(), "\n"+orphan.EventID+" ")
	harness.AssertContains(t, w.Launcher("show", orphan.EventID).Exits(0).Stdout(), "\ninterrupted · ")
	harness.AssertContains(t, w.Launcher("show", orphan.EventID[:4]).Exits(2).Stderr(), orphan.EventID, event.EventID)
	events := w.Launcher("events", "--where", "outcome=completed").Exits(0).Stdout()
	if strings.Count(events, "\n") != 1 || !strings.Contains(events, event.EventID) {
		t.Errorf("events --where gave %s", events)
	}
}

func TestANestedLauncherInheritsTheLogFormat(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.UseAPIKeys()
	w.Link("launcher", harness.Launcher(t))
	w.Character(harness.Map{
		"mcpServers": harness.Map{"tools": harness.Map{"command": harness.Program(t, "test/mcpserver")}},
		"llm":        harness.Map{"provider": "anthropic", "model": "claude-opus-5-5"},
	})
	w.API.Script(standin.Anthropic, standin.Shell("launcher run --provider openai-api --model gpt-6.1-sol Work. 2>inner.log"))
	w.Launcher("run", "--log-format", "text", "Dispatch.").Exits(0)
	harness.AssertContains(t, w.Read("work/inner.log"), "→ openai-api: gpt-6.1-sol")
	harness.AssertContains(t, w.Launcher("runs", "--log-format", "yaml").Exits(2).Stderr(), "--log-format", "text or json")
}
