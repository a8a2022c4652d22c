package config

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// fleetFile is a row of the fleet's chains.tsv.
type fleetFile struct{ path, agentID, chain string }

func fleetDir(t *testing.T) string {
	return filepath.Join(harness.Root(t), "test", "testdata", "fleet")
}

func fleetFiles(t *testing.T, w *harness.World) []fleetFile {
	t.Helper()
	var files []fleetFile
	for _, row := range strings.Split(strings.TrimSpace(w.Read(filepath.Join(fleetDir(t), "chains.tsv"))), "\n")[1:] {
		cells := strings.Split(row, "\t")
		files = append(files, fleetFile{filepath.Join(fleetDir(t), cells[0]), cells[1], cells[2]})
	}
	if len(files) != 11 {
		t.Fatalf("the fleet has %d files, want 11", len(files))
	}
	return files
}

type plannedHop struct {
	Name, Provider, Model, Effort, Skip string
	Argv                                []string
}

func plannedHops(w *harness.World, flags ...string) []plannedHop {
	var dry struct{ Hops []plannedHop }
	w.Launcher(append([]string{"run", "--dry-run", "--output", "json"}, flags...)...).Exits(0).Decode(&dry)
	return dry.Hops
}

func describeChain(hops []plannedHop) string {
	var links []string
	for _, hop := range hops {
		links = append(links, hop.Name+"="+hop.Model)
	}
	return strings.Join(links, " ")
}

// hasOption says whether argv has an option with that value.
func hasOption(argv []string, option, value string) bool {
	for i, arg := range argv {
		if arg == option+"="+value || arg == option && i+1 < len(argv) && strings.ReplaceAll(argv[i+1], `"`, "") == value {
			return true
		}
	}
	return false
}

func assertModelAndEffort(t *testing.T, hop plannedHop) {
	t.Helper()
	hasEffort := hasOption(hop.Argv, "--effort", "high")
	switch hop.Provider {
	case "openai-api":
		return // it has no argv
	case "codex-cli":
		hasEffort = hasOption(hop.Argv, "-c", "model_reasoning_effort=high")
	}
	if !hasEffort || !hasOption(hop.Argv, "--model", hop.Model) {
		t.Errorf("%s lacks model %s or effort high: %q", hop.Name, hop.Model, hop.Argv)
	}
}

func TestFleetDryRunsNeedNothingAndGiveTheirChains(t *testing.T) {
	t.Parallel()
	const session = "11111111-2222-4333-8444-555555555555"
	w := harness.New(t)
	w.Unlink("claude")
	w.Unlink("codex")
	w.LogOutClaude()
	w.LogOutCodex()
	for _, file := range fleetFiles(t, w) {
		for _, flags := range [][]string{nil, {"--effort", "high"}, {"--effort", "high", "--resume", session}} {
			hops := plannedHops(w, append([]string{"--config", file.path}, flags...)...)
			if got := describeChain(hops); got != file.chain {
				t.Errorf("%s %q: chain %s, want %s", file.path, flags, got, file.chain)
			}
			if flags == nil {
				continue
			}
			for _, hop := range hops {
				assertModelAndEffort(t, hop)
			}
			if first := hops[0]; len(first.Argv) > 0 && slices.Contains(first.Argv, session) != slices.Contains(flags, session) {
				t.Errorf("%s %q: argv %q", file.path, flags, first.Argv)
			}
		}
	}
	if w.Exists(w.State) {
		t.Error("a dry-run made the state directory")
	}
}

func TestAConfigSavedOtherwiseGivesTheSameDryRun(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	dryRun := func(name, content string) string {
		w.ConfigFile(name, content)
		return w.Launcher("run", "--dry-run", "--output", "json").Exits(0).Stdout()
	}
	clean := map[string]string{
		"c.json": "{\"llm\": {\n\"provider\": \"claude-cli\",\n\"model\": \"claude-opus-5-5[1m]\",\n\"effort\": \"high\",\n\"maxTurns\": 300\n}}\n",
		"c.toml": "[llm]\nprovider = 'claude-cli'\nmodel = 'claude-opus-5-5[1m]'\neffort = 'high'\nmaxTurns = 300\n",
		"c.yaml": "llm:\n  provider: claude-cli\n  model: claude-opus-5-5[1m]\n  effort: high\n  maxTurns: 300\n",
	}
	want := dryRun("c.json", clean["c.json"])
	if hop := plannedHops(w)[0]; !hasOption(hop.Argv, "--max-turns", "300") || !hasOption(hop.Argv, "--effort", "high") {
		t.Fatalf("the clean file gives %q", hop.Argv)
	}
	for name, text := range clean {
		var wide []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
			wide = binary.LittleEndian.AppendUint16(wide, unit)
		}
		for way, saved := range map[string]string{
			"BOM and CRLF":   "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
			"UTF-16":         string(wide),
			"quoted numbers": strings.ReplaceAll(text, "300", `"300"`),
			"letter case":    strings.NewReplacer("llm", "LLM", "maxTurns", "MaxTurns", "high", "HIGH", "claude-cli", "Claude-CLI").Replace(text),
		} {
			if got := dryRun(name, saved); got != want {
				t.Errorf("%s, %s:\ngot  %s\nwant %s", name, way, got, want)
			}
		}
	}
}

func TestAConfigOrPromptThatIsBadStartsNothing(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Link("claude", w.Write("spy", "#!/bin/sh\n: >"+w.Path("started")+"\n"))
	const good = "llm:\n  provider: claude-cli\n  model: claude-opus-5-5\n"
	tests := []struct {
		config, prompt, cause string
		flags                 []string
	}{
		{good + "  maxTurns: [", "Go.", "c.yaml:4: invalid YAML", nil},
		{good + "  maxTurns: many", "Go.", `c.yaml:4: llm.maxTurns: "many" does not fit; use a whole number`, nil},
		{good + "  effort: extreme", "Go.", `c.yaml:4: llm.effort: "extreme" is no effort; use one of`, nil},
		{good, "Go.", `--effort: "extreme" is no effort`, []string{"--effort", "extreme"}},
		{good + "  fallbackProviders: [gemini]", "Go.", `c.yaml:4: llm.fallbackProviders: "gemini" is no provider`, nil},
		{"llm: {provider: claude-cli}", "Go.", "llm.model: no model is set", nil},
		{good, "Go.", "absent.json: cannot be read", []string{"--config", "absent.json"}},
		{good, " \n", "the prompt is empty", nil},
	}
	for _, test := range tests {
		w.ConfigFile("c.yaml", test.config)
		if run := w.Run(test.prompt, test.flags...).Exits(2); !strings.Contains(run.Stderr(), test.cause) || run.Stdout() != "" {
			t.Errorf("want only the cause %s:\n%s", test.cause, run)
		}
	}
	if w.Exists("started") || w.Exists(w.State) || len(w.API.Requests())+len(w.Conductor.Posts()) > 0 {
		t.Error("something was started, written or sent")
	}
}

func TestCharacterReachesTheModelOnce(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.ConfigFile("map.yaml", `kind: ConfigMap
data:
  character.json: |
    {"personality": "You are Quokka.", "lore": ["Releases are on Tuesdays."],
     "llm": {"provider": "claude-cli", "model": "claude-opus-5-5", "efort": "low"}}`)
	w.API.Script(standin.Anthropic, standin.Reply("Done."))
	result := w.Run("Go.").Exits(0).Result()
	if want := `map.yaml:5: llm.efort: unknown key, ignored; did you mean "effort"?`; !strings.Contains(strings.Join(result.Warnings, "\n"), want) {
		t.Errorf("warnings %q lack %s", result.Warnings, want)
	}
	body := string(w.MainRequests()[0].Body)
	if count := strings.Count(body, `You are Quokka.\n\n## Background knowledge\n- Releases are on Tuesdays.`); count != 1 {
		t.Errorf("the system prompt was sent %d times", count)
	}
}
