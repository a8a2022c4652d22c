package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
)

type checkReport struct {
	Agents []struct {
		File, AgentID string
		Replicas      int
		Hops          []plannedHop
	}
	Findings []struct {
		Code, Severity, File, Message string
		Line                          int
	}
	Changes []hopChange
}

type hopChange struct {
	AgentID, Change string
	Details         []string
}

func checkJSON(w *harness.World, exit int, args ...string) (report checkReport) {
	w.Launcher(append([]string{"check", "--output", "json"}, args...)...).Exits(exit).Decode(&report)
	return report
}

func (r checkReport) places() []string {
	var places []string
	for _, f := range r.Findings {
		_, file, _ := strings.Cut(f.File, "apps/")
		places = append(places, fmt.Sprintf("%s %s %s:%d", f.Code, f.Severity, file, f.Line))
	}
	slices.Sort(places)
	return places
}

func copyFleet(t *testing.T, w *harness.World, to string) {
	t.Helper()
	if err := os.CopyFS(w.Path(to), os.DirFS(fleetDir(t))); err != nil {
		t.Fatal(err)
	}
}

// editFile replaces text in a file of the workdir's copy of the fleet.
func editFile(w *harness.World, name string, oldAndNew ...string) {
	path := filepath.Join(w.Work, "apps", name)
	w.Write(path, strings.NewReplacer(oldAndNew...).Replace(w.Read(path)))
}

var fleetFindings = []string{
	"dead-key warning rig-planner/rig-agent-helmrelease.yaml:25",
	"duplicate-agent-id error review-e/rig-agent-helmrelease-codex.yaml:33",
	"duplicate-agent-id error review-e/rig-agent-helmrelease.yaml:36",
	"implicit-hop warning dev-e/rig-agent-helmrelease.yaml:32",
	"implicit-hop warning review-e/rig-agent-helmrelease.yaml:33",
	"implicit-hop warning rig-planner/rig-agent-helmrelease.yaml:29",
	"model-drift warning dev-e/rig-agent-helmrelease-codex.yaml:30",
	"model-drift warning rig-planner/rig-agent-helmrelease-codex.yaml:31",
	"no-credential error review-e/rig-agent-helmrelease-codex.yaml:21",
	"no-credential warning dev-e/rig-agent-helmrelease.yaml:32",
	"no-credential warning review-e/rig-agent-helmrelease.yaml:33",
	"no-credential warning rig-planner/rig-agent-helmrelease.yaml:29",
	"retired-model warning dev-e/dotnet-helmrelease-codex.yaml:22",
	"retired-model warning dev-e/python-helmrelease-codex.yaml:22",
	"retired-model warning dev-e/rig-agent-helmrelease-codex.yaml:28",
	"retired-model warning dev-e/rig-agent-helmrelease.yaml:33",
	"retired-model warning review-e/rig-agent-helmrelease-codex.yaml:29",
	"retired-model warning review-e/rig-agent-helmrelease.yaml:34",
	"retired-model warning rig-planner/rig-agent-helmrelease-codex.yaml:29",
	"retired-model warning rig-planner/rig-agent-helmrelease.yaml:30",
}

func TestCheckFindsTheFleetsFaultsWhateverThisMachineHas(t *testing.T) {
	t.Parallel()
	w := harness.New(t) // logged in to Codex, unlike the pods
	w.UseAPIKeys()
	w.Env["CODEX_DEVICE_AUTH"], w.Env["LAUNCHER_MODEL"] = "true", "claude-haiku-5-5"
	report := checkJSON(w, 1, fleetDir(t))
	if diff := cmp.Diff(fleetFindings, report.places()); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	var got []fleetFile
	var scaledToZero []string
	for _, agent := range report.Agents {
		got = append(got, fleetFile{agent.File, agent.AgentID, describeChain(agent.Hops)})
		if agent.Replicas == 0 {
			scaledToZero = append(scaledToZero, agent.AgentID)
		}
	}
	if want := fleetFiles(t, w); !slices.Equal(want, got) {
		t.Errorf("inventory:\ngot  %v\nwant %v", got, want)
	}
	if want := []string{"dev-e-python-codex", "rig-planner-codex"}; !slices.Equal(want, scaledToZero) {
		t.Errorf("no replicas: %v, want %v", scaledToZero, want)
	}
}

func TestCheckPassesACorrectedFleetEvenIfStrict(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	copyFleet(t, w, "work")
	for _, file := range fleetFiles(t, w) {
		_, name, _ := strings.Cut(file.path, "fleet/apps/")
		editFile(w, name, "gpt-5.5", "gpt-6.1-sol", "claude-opus-4-7", "claude-opus-5-5", "claude-sonnet-4-6", "claude-opus-5-5",
			"    extraEnv:\n", "    extraEnv:\n      - {name: CODEX_DEVICE_AUTH, value: 'true'}\n")
	}
	editFile(w, "review-e/rig-agent-helmrelease-codex.yaml", "value: review-e", "value: review-e-codex")
	for _, name := range []string{"dev-e", "review-e"} {
		editFile(w, name+"/rig-agent-helmrelease.yaml", "- claude-cli\n", "- claude-cli\n          - codex-cli\n")
	}
	const planner = "rig-planner/rig-agent-helmrelease.yaml"
	editFile(w, planner, "temperature: 0.1", "fallbackProviders: [codex-cli]")
	if report := checkJSON(w, 0, "--strict"); len(report.Agents) != 11 || len(report.Findings) > 0 {
		t.Errorf("%d agents, findings %q", len(report.Agents), report.places())
	}

	editFile(w, planner, "maxTurns: 50", "search: true\n        temperature: 0.1")
	w.Launcher("check").Exits(0)
	w.Launcher("check", "--strict").Exits(1)
	editFile(w, planner, "temperature: 0.1", "temperature: 0.1 # launcher-check: ignore dead-key")
	if out := w.Launcher("check", "--strict").Exits(0).Stdout(); !strings.HasSuffix(out, "11 agents, 0 errors, 0 warnings, 1 silenced\n") {
		t.Errorf("got %s", out)
	}
}

func TestCheckGoesOnPastABrokenFile(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	copyFleet(t, w, "work")
	editFile(w, "dashecorp/rig-e-helmrelease.yaml", "maxTurns: 15", "maxTurns: @15")
	report := checkJSON(w, 1)
	want := slices.Sorted(slices.Values(append([]string{"invalid error dashecorp/rig-e-helmrelease.yaml:24"}, fleetFindings...)))
	if diff := cmp.Diff(want, report.places()); diff != "" || len(report.Agents) != 10 {
		t.Errorf("%d agents; findings (-want +got):\n%s", len(report.Agents), diff)
	}
	for format, line := range map[string]string{
		"text":     "\napps/dashecorp/rig-e-helmrelease.yaml:24: error: invalid YAML",
		"markdown": "\n| error | invalid | apps/dashecorp/rig-e-helmrelease.yaml:24 | invalid YAML",
		"github":   "::error file=apps/dashecorp/rig-e-helmrelease.yaml,line=24,title=invalid::invalid YAML",
	} {
		if out := w.Launcher("check", "--output", format).Exits(1).Stdout(); !strings.Contains(out, line) {
			t.Errorf("%s lacks %q:\n%s", format, line, out)
		}
	}
	w.Launcher("check", "no-such-directory").Exits(2)
}

func TestCheckAgainstShowsWhatAPullRequestChanges(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	copyFleet(t, w, "base")
	copyFleet(t, w, "work")
	if changes := checkJSON(w, 1, "--against", "../base").Changes; changes == nil || len(changes) > 0 {
		t.Errorf("two copies differ: %v", changes)
	}
	editFile(w, "dev-e/dotnet-helmrelease.yaml", "claude-opus-4-7", "claude-opus-5-5", "maxTurns: 300", "effort: high")
	// Every hop states its own model, so this one changes nothing.
	editFile(w, "review-e/rig-agent-helmrelease-codex.yaml", "gpt-5.5\n        maxTurns", "gpt-6.1-sol\n        maxTurns")
	editFile(w, "rig-planner/rig-agent-helmrelease.yaml", "temperature: 0.1", "fallbackProviders: [claude-tmux]")
	w.Shell("rm apps/dashecorp/rig-e-helmrelease.yaml")
	w.Write("work/apps/new.toml", "[character.llm]\nmodel = 'claude-haiku-5-5'\n[[extraEnv]]\nname = 'AGENT_ID'\nvalue = 'new'")

	want := []hopChange{
		{"dev-e-dotnet", "changed", []string{"claude-cli: model claude-opus-4-7[1m] → claude-opus-5-5[1m]", "claude-cli: effort unset → high"}},
		{"new", "added", []string{"added: anthropic=claude-haiku-5-5"}},
		{"rig-planner", "changed", []string{"chain claude-cli, codex-cli → claude-cli, claude-tmux, codex-cli", "new hop claude-tmux=claude-opus-4-7[1m]"}},
		{"rig-e", "removed", []string{"removed: openai-api=Qwen/Qwen2.5-32B-Instruct-AWQ"}},
	}
	for _, args := range [][]string{{"--against", "../base"}, {"apps", "--against", "../base"}, {w.Work, "--against", w.Path("base")}} {
		report := checkJSON(w, 1, args...)
		if diff := cmp.Diff(want, report.Changes); diff != "" {
			t.Errorf("%q (-want +got):\n%s", args, diff)
		}
		if missed := "stale-hop-model warning review-e/rig-agent-helmrelease-codex.yaml:29"; !slices.Contains(report.places(), missed) {
			t.Errorf("findings %q lack %s", report.places(), missed)
		}
	}
	if out := w.Launcher("check", "--against", "../base").Exits(1).Stdout(); !strings.Contains(out, "\n  claude-cli: effort unset → high\n") {
		t.Errorf("got %s", out)
	}
	w.Launcher("check", "--against", "../absent").Exits(2)
}
