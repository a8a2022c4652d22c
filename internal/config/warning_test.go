package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

const (
	outsideLLM = ": is not read outside llm, so it has no effect; move it under llm (in TOML, below [llm])"
	cutOff     = ": is cut off at #, which starts a YAML comment; put the whole text in quotes"
	misspelt   = " is passed on as written, but its vendor spells it differently; write "
)

func helmRelease(values string) string {
	return "kind: HelmRelease\nspec:\n  values:\n    " + strings.ReplaceAll(values, "\n", "\n    ")
}

var warningCases = []struct {
	what, name, content string
	want                []string
}{
	{"keys beside llm", "c.yaml", "llm:\n  model: m\nmaxBudgetUsd: 5\npermission_mode: plan\nfallbackProviders: [codex-cli]\nenv: {A: b}\nmaxTurns: many", []string{
		"3 misplaced-key maxBudgetUsd" + outsideLLM, "4 misplaced-key permission_mode" + outsideLLM, "5 misplaced-key fallbackProviders" + outsideLLM,
		"6 misplaced-key env" + outsideLLM, "7 misplaced-key maxTurns" + outsideLLM,
	}},
	{"in JSON", "c.json", "{\"llm\": {\"model\": \"m\"},\n\"providers\": {\"a\": {\"modle\": 1}}}", []string{"2 misplaced-key providers" + outsideLLM}},
	{"above the table", "c.toml", "effort = 'high'\n[llm]\nmodel = 'm'\n[profiles.deep]\neffort = 'max'", []string{
		"1 misplaced-key effort" + outsideLLM, "4 misplaced-key profiles" + outsideLLM,
	}},
	{"in a HelmRelease", "c.yaml", helmRelease("character:\n  llm: {model: m}\n  effort: high"), []string{"6 misplaced-key effort" + outsideLLM}},
	{"in a ConfigMap", "c.yaml", "kind: ConfigMap\ndata:\n  character.yaml: |\n    llm: {model: m}\n    effort: high", []string{"5 misplaced-key effort" + outsideLLM}},
	{"other programs' keys", "c.yaml", "llm: {model: m}\nsearch: {enabled: true}\nproviders: [a]\nsettings: {}\neffort:\nmemory: {maxTurns: 1}\n_model: old", nil},

	{"beside the character", "c.yaml", "character:\n  llm: {model: m}\nmaxTurns: 5\npersonality: Kind.", []string{
		"3 misplaced-key maxTurns: is not read outside llm, so it has no effect; move it under character.llm",
		"4 misplaced-key personality: is not read outside character, so it has no effect; move it under character",
	}},
	{"llm beside the character of a HelmRelease", "c.yaml", helmRelease("character: {name: a}\nllm: {model: m}"), []string{
		"5 misplaced-key llm: is not read outside character, so it has no effect; move it under character",
	}},
	{"llm beside the character of values", "c.yaml", "character: {personality: Kind.}\nllm: {model: m}", []string{
		"1 misplaced-key character: is not read, as llm stands beside it; move llm under character",
	}},
	{"the chart's keys", "c.yaml", helmRelease("character: {llm: {model: m}}\nenv: {A: b}\ncommand: sh\nextraArgs: [-v]\nname: a\nllm: {secretName: a}"), nil},

	{"beside a hop", "c.yaml", "llm:\n  providers:\n    codex-cli: {}\n    effort: high\n    env: {A: b}\n    deadlineMs: 60000", []string{
		"4 misplaced-key llm.providers.effort: is not read beside a hop; move it into the hop, or directly under llm",
		"5 misplaced-key llm.providers.env: is not read beside a hop; move it into the hop, or directly under llm",
		"6 misplaced-key llm.providers.deadlineMs: is not read here; move it directly under llm",
	}},
	{"beside a profile", "c.yaml", "llm:\n  profiles:\n    deep: {}\n    providers: {codex-cli: {}}", []string{
		"4 misplaced-key llm.profiles.providers: is not read beside a profile; move it into the profile, or directly under llm",
	}},
	{"hops and profiles named like keys", "c.yaml", "llm:\n  providers: {search: {provider: codex-cli}}\n  profiles: {effort: {effort: max}, terminal: {}}", nil},
	{"a hop beside providers", "c.yaml", "llm:\n  providers:\n  codex-cli: {model: m}", []string{
		"3 unknown-key llm.codex-cli: is not read here; move this hop under providers",
	}},
	{"the character's key below the table", "c.toml", "[llm]\nmodel = 'm'\npersonality = 'Kind.'", []string{
		"3 unknown-key llm.personality: is not read here; move it out beside llm (in TOML, above the first table)",
	}},
	{"a key commented out", "c.json", `{"llm": {"_model": "old", "model": "m"}}`, []string{`1 unknown-key llm._model: unknown key, ignored; did you mean "model"?`}},
	{"in a step", "c.yaml", "llm: {escalation: [{fromRound: 2, profile: a, round: 3}]}", []string{
		`1 unknown-key llm.escalation[0].round: unknown key, ignored; did you mean "fromRound"?`,
	}},

	{"seconds", "c.yaml", "llm:\n  timeoutMs: 1200\n  deadlineMs: 86400\n  providers: {a: {idleStallMs: 360}}", []string{
		"2 time-unit llm.timeoutMs: is in milliseconds, so 1200 is only 1.2s; for 1200 seconds, write 1200000",
		"3 time-unit llm.deadlineMs: is in milliseconds, so 86400 is only 1m26.4s; for 86400 seconds, write 86400000",
		"4 time-unit llm.providers.a.idleStallMs: is in milliseconds, so 360 is only 360ms; for 360 seconds, write 360000",
	}},
	{"milliseconds", "c.yaml", "llm: {timeoutMs: 5000, deadlineMs: 12500, idleStallMs: 0}", nil},

	{"dots and dashes", "c.yaml", "llm:\n  model: claude-opus-5.5[1m]\n  profiles:\n    a: {providers: {b: {model: gpt-6-1-sol}}}", []string{
		"2 model-spelling llm.model: claude-opus-5.5[1m]" + misspelt + "claude-opus-5-5[1m]",
		"4 model-spelling llm.profiles.a.providers.b.model: gpt-6-1-sol" + misspelt + "gpt-6.1-sol",
	}},
	{"ids that are right, or a gateway's", "c.yaml", `llm:
  model: gpt-6.1-sol
  providers:
    a: {model: anthropic/claude-opus-5.5}
    b: {model: claude-opus-5.5, baseUrl: "http://127.0.0.1:4000"}
    c: {model: "us.anthropic.claude-haiku-4-5-20251001-v1:0"}
    d: {model: qwen3.5-coder}
    e: {model: claude-opus-5-5}`, nil},

	{"text cut at #", "c.yaml", "personality: Never touch issue #12.\nlore:\n- Post in #dev\n- See PR # 7\nstyle:\n  tone: #1 fan", []string{
		"1 cut-text personality" + cutOff, "3 cut-text lore[0]" + cutOff, "4 cut-text lore[1]" + cutOff, "6 cut-text style.tone" + cutOff,
	}},
	{"real comments", "c.yaml", "personality: Kind. # set by ops\nlore:\n- 'Issue #12' #why\n- C# only\n- |\n  Issue #12\nllm:\n  model: m #todo", nil},
	{"a bare tilde", "c.yaml", "workDir: ~", []string{
		`1 null-path workDir: a bare ~ is YAML's null, so the agent works in the current directory; write "~" for the home directory, or remove the key`,
	}},
	{"one bad byte", "c.yaml", "name: på\npersonality: caf\xe9", []string{
		"2 encoding bytes that are not UTF-8 were read as Windows-1252, the first on this line; save the file as UTF-8",
	}},
}

func TestWarningsNameLineFieldAndFix(t *testing.T) {
	t.Parallel()
	for _, test := range warningCases {
		var got []string
		for _, warning := range mustLoad(t, test.name, test.content).Warnings {
			got = append(got, fmt.Sprintf("%d %s %s", warning.Line, warning.Code, warning.Message()))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.what, diff)
		}
	}
}

func TestTheFleetHasNoWarning(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("../../test/testdata/fleet/apps/*/*.yaml")
	if len(paths) == 0 {
		t.Fatal("found no fleet files")
	}
	for _, path := range paths {
		if warnings := mustLoad(t, filepath.Base(path), readText(t, path)).Warnings; len(warnings) > 0 {
			t.Errorf("%s: %v", path, warnings)
		}
	}
}

func TestAProvidersOwnKeys(t *testing.T) {
	t.Parallel()
	toy := chain.Catalog{Providers: []provider.Provider{named{name: "toy", keys: []string{"env", "topK", "safety"}}}}
	character, err := parse("c.yaml", `topK: 1
llm:
  top_k: 40
  env: {A: b}
  providers:
    toy: {safety: {block: [hate], level: 0.5}, safty: 1}
  profiles:
    deep: {topK: many}`, toy)
	if err != nil {
		t.Fatal(err)
	}
	llm := character.LLM
	want := []chain.Layer{
		{
			Settings: provider.Settings{Env: map[string]*string{"A": new("b")}, Custom: map[string]any{"topK": int64(40)}},
			Lines:    map[string]int{"topK": 3, "env": 4, "providers": 5, "profiles": 7},
		},
		{Settings: provider.Settings{Custom: map[string]any{"safety": map[string]any{"block": []any{"hate"}, "level": 0.5}}}, Lines: map[string]int{"safety": 6}},
		{Settings: provider.Settings{Custom: map[string]any{"topK": "many"}}, Lines: map[string]int{"topK": 8}},
	}
	if diff := cmp.Diff(want, []chain.Layer{llm.Layer, llm.Providers[0].Layer, llm.Profiles["deep"].Layer}); diff != "" {
		t.Errorf("layers (-want +got):\n%s", diff)
	}
	wantWarnings := "[c.yaml:1: topK" + outsideLLM + ` c.yaml:6: llm.providers.toy.safty: unknown key, ignored; did you mean "safety"?]`
	if diff := cmp.Diff(wantWarnings, fmt.Sprint(character.Warnings)); diff != "" {
		t.Errorf("warnings (-want +got):\n%s", diff)
	}
	got := []bool{IsHopKey("topK", toy), IsHopKey("model", toy), IsHopKey("topK", catalog), IsHopKey("deadlineMs", toy)}
	if diff := cmp.Diff([]bool{true, true, false, false}, got); diff != "" {
		t.Errorf("IsHopKey (-want +got):\n%s", diff)
	}
}
