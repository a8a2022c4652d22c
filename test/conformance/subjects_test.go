// Package conformance is what every provider must do, tested through the binary.
package conformance

import (
	"flag"
	"maps"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// A provider joins the suite with a line here.
var subjects = []subject{
	{"claude-cli", standin.Anthropic, harness.Claude, nil},
	{"claude-cli", standin.Anthropic, harness.ClaudeFleet, nil},
	{"claude-tmux", standin.Anthropic, harness.Claude, harness.Map{"terminal": "tmux"}},
	{"claude-tmux", standin.Anthropic, harness.ClaudeFleet, harness.Map{"terminal": "tmux"}},
	{"claude-tmux", standin.Anthropic, harness.Claude, harness.Map{"terminal": "pty"}},
	{"claude-tmux", standin.Anthropic, harness.ClaudeFleet, harness.Map{"terminal": "pty"}},
	// Its sandbox needs user namespaces, which many machines deny.
	{"codex-cli", standin.OpenAI, harness.Codex, harness.Map{"dangerouslyBypassApprovalsAndSandbox": true}},
	{"codex-cli", standin.OpenAI, harness.Codex, harness.Map{"dangerouslyBypassApprovalsAndSandbox": true, websocket: true}},
	{"openai-api", standin.OpenAI, "", nil},
	{"openai-api", standin.OpenAI, "", harness.Map{"baseUrl": "${OPENAI_BASE_URL}?" + standin.Unstreamed}},
	{"anthropic", standin.Anthropic, "", nil},
	{"anthropic", standin.Anthropic, "", harness.Map{"baseUrl": "${ANTHROPIC_BASE_URL}?" + standin.Unstreamed}},
}

// websocket is no setting of the launcher's: among a subject's, it has the API offer that transport.
const websocket = "websocket"

// Neither model defaults to this effort, so a dropped setting shows.
const effort = "high"

var models = map[standin.Vendor]string{standin.Anthropic: "claude-opus-5-5", standin.OpenAI: "gpt-6.1-sol"}

func TestMain(m *testing.M) { harness.Main(m) }

type subject struct {
	provider string
	vendor   standin.Vendor
	cli      harness.CLI // none for an API, which has history in place of sessions
	settings harness.Map
}

func (s subject) name() string {
	name := s.provider
	if terminal, ok := s.settings["terminal"].(string); ok {
		name += "," + terminal
	}
	if s.settings[websocket] == true {
		name += ",websocket"
	}
	if s.isUnstreamed() {
		name += ",unstreamed"
	}
	if s.cli == harness.ClaudeFleet {
		name += ",fleet"
	}
	return name
}

func (s subject) isCLI() bool { return s.cli != "" }

func (s subject) isUnstreamed() bool { return s.settings["baseUrl"] != nil }

// variants is set by `make test-variants`. With them, `make test` would take two minutes longer.
var variants = flag.Bool("variants", false, "run the scenarios on the older Claude Code and in a pseudo-terminal, and not on the other subjects")

func (s subject) isVariant() bool {
	return s.cli == harness.ClaudeFleet || s.settings["terminal"] == "pty"
}

func everyProvider(subject) bool { return true }

// forEach runs a test on each subject that applies: on the variants, or on the others.
func forEach(t *testing.T, applies func(subject) bool, test func(*testing.T, subject)) {
	runOn(t, func(s subject) bool { return applies(s) && s.isVariant() == *variants }, test)
}

// forAll is for the basic scenarios, which `make test` runs on the variants too.
func forAll(t *testing.T, test func(*testing.T, subject)) {
	runOn(t, func(subject) bool { return !*variants }, test)
}

func runOn(t *testing.T, applies func(subject) bool, test func(*testing.T, subject)) {
	t.Parallel()
	for _, s := range subjects {
		if applies(s) {
			t.Run(s.name(), func(t *testing.T) {
				t.Parallel()
				test(t, s)
			})
		}
	}
}

// trial is a world whose only hop is the subject.
type trial struct {
	*harness.World
	subject
	model string
	// tool is a step that has the agent do some work, which toolRuns counts.
	tool standin.Step
	// killed says that the test kills a launcher, whose record may then lack steps.
	killed bool
}

// newTrial configures the subject, with settings on top. At the end of the
// test, nothing of its runs may be left, and their steps must add up.
func newTrial(t *testing.T, s subject, settings harness.Map) *trial {
	t.Helper()
	tr := &trial{World: harness.New(t), subject: s, model: models[s.vendor]}
	t.Cleanup(tr.AssertNothingLeft)
	t.Cleanup(tr.assertStepsAddUp)

	llm := harness.Map{"provider": s.provider, "model": tr.model, "effort": effort}
	character := harness.Map{"personality": personality, "llm": llm}
	if s.cli == harness.ClaudeFleet {
		tr.UseClaude(s.cli)
	}
	tr.tool = standin.Shell("echo >>" + tr.Write("work/tool-runs", ""))
	if !s.isCLI() {
		tr.UseAPIKeys()
		character["mcpServers"] = harness.Map{"tools": harness.Map{"command": harness.Program(t, "test/mcpserver")}}
	}
	maps.Copy(llm, s.settings)
	if llm[websocket] == true {
		delete(llm, websocket)
		tr.UseCodexWebsocket()
	}
	maps.Copy(llm, settings)
	tr.Character(character)
	return tr
}

const personality = "You are the conformance agent."

func (tr *trial) toolRuns() int { return len(tr.Read("work/tool-runs")) }

func (tr *trial) script(steps ...standin.Step) { tr.API.Script(tr.vendor, steps...) }

// scriptSubagent gives a sub-agent its tool calls. Delegation may not block, so the parent's
// reply must wait for the channel, which closes at the sub-agent's request after the last of them.
func (tr *trial) scriptSubagent(tools ...standin.Step) <-chan struct{} {
	done, requests := make(chan struct{}), 0
	tr.API.ScriptSubagents(tr.vendor, tools...)
	tr.API.Decide(func(request standin.Request) (standin.Step, bool) {
		if request.Role == standin.Sub {
			if requests++; requests == len(tools)+1 {
				close(done)
			}
		}
		return standin.Step{}, false
	})
	return done
}

// expect fails the test if got is not want.
func expect[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
