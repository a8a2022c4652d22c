package config

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

var samples = []string{"full.json", "full.toml", "full.yaml"}

// named is a provider of which the loader needs only a few traits.
type named struct {
	provider.Provider
	name string
	keys []string
}

func (n named) Traits() provider.Traits {
	return provider.Traits{Name: n.name, Keys: n.keys, Routed: func(s provider.Settings) bool { return s.BaseURL != "" }}
}

var catalog = chain.Catalog{Providers: []provider.Provider{named{name: "claude-cli"}, named{name: "codex-cli"}}}

var ignorePlaces = cmp.Options{
	cmpopts.IgnoreFields(Warning{}, "File", "Line"),
	cmpopts.IgnoreFields(chain.Config{}, "File"),
	cmpopts.IgnoreFields(chain.Layer{}, "Lines"),
	cmpopts.IgnoreFields(chain.NamedLayer{}, "Line"),
	cmpopts.IgnoreFields(chain.Escalation{}, "Line"),
	cmpopts.IgnoreFields(chain.Experiment{}, "Line"),
	cmpopts.IgnoreFields(chain.Arm{}, "Line"),
	cmpopts.SortSlices(func(a, b chain.Arm) bool { return a.Profile < b.Profile }),
}

func sample(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func load(t *testing.T, name, content string) (*Character, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, catalog)
}

func parse(name, text string, catalog chain.Catalog) (*Character, error) {
	return loadFile(document.File{Path: name, Text: text}, catalog)
}

func mustLoad(t *testing.T, name, content string) *Character {
	t.Helper()
	character, err := load(t, name, content)
	if err != nil {
		t.Fatal(err)
	}
	return character
}

func hop(name string, settings provider.Settings) chain.NamedLayer {
	return chain.NamedLayer{Name: name, Layer: chain.Layer{Settings: settings}}
}

func fullCharacter() *Character {
	return &Character{
		Name:    "Dev-E",
		WorkDir: "/workspace",
		Agent: provider.Agent{
			SystemPrompt: `You are Dev-E. Café rules apply.

## Background knowledge
- The shop is written in Go.
- Releases are on Tuesdays.

## Style
- Language: Norwegian
- Tone: dry
- Format: short

## Available tools
You have tools. Use them when they are relevant.

## Rules
- Look facts up with your tools; do not guess.
- Ask when you are unsure.
- Confirm the actions that you take.

- Always reply in Norwegian.`,
			Tools: []provider.HTTPTool{{URL: "http://127.0.0.1:8080", Endpoints: []provider.Endpoint{{Method: "GET", Path: "/orders", Description: "List orders"}}}},
			MCPServers: map[string]provider.MCPServer{
				"files": {Command: "mcp-files", Args: []string{"--port", "7"}, Env: map[string]string{"ROOT": "/workspace"}},
				"wiki":  {Type: "http", URL: "http://127.0.0.1:8081/mcp", Headers: map[string]string{"X-Team": "shop"}},
			},
		},
		LLM: &chain.Config{
			Layer: chain.Layer{Settings: provider.Settings{
				Provider: "claude-tmux", Model: "claude-opus-5-5[1m]", Effort: "high", MaxTurns: 300, TimeoutMs: 1_200_000,
				MaxRetries: 3, AuthMode: provider.AuthSubscription, DailyBudgetUSD: 25 * pricing.Dollar / 2,
				PermissionMode: "acceptEdits", PassMCPToCLI: true, SystemPromptMode: "append", Terminal: "pty",
				Command: "/opt/claude", ExtraArgs: []string{"--add-dir", "/data"}, Env: map[string]*string{"TEAM": new("${USER}")},
				CLISettings: map[string]any{
					"cleanupPeriodDays": int64(30), "attribution": map[string]any{"commit": ""},
					"companyAnnouncements": []any{"Hello"}, "spinnerTipsEnabled": false,
				},
			}},
			FallbackProviders: []string{"codex-cli"},
			Providers: []chain.NamedLayer{
				hop("local", provider.Settings{
					Provider: "openai-api", Model: "qwen", Billing: usage.SelfHosted, Temperature: new(0.3),
					MaxTokens: 4096, BaseURL: "http://127.0.0.1:8000/v1", APIKeyEnv: "LOCAL_KEY",
				}),
				hop("codex-cli", provider.Settings{Model: "gpt-6.1-sol", Search: true, AllowGitAndNetwork: true}),
			},
			FallbackOn:    []provider.Reason{provider.Quota, provider.RateLimit},
			OnPartialWork: "stop",
			DeadlineMs:    3_600_000,
			MaxBudgetUSD:  7 * pricing.Dollar / 100,
			Profiles: map[string]*chain.Config{"deep": {
				Layer:     chain.Layer{Settings: provider.Settings{Effort: "max"}},
				Providers: []chain.NamedLayer{hop("codex-cli", provider.Settings{MaxTurns: 9})},
			}, "plain": {}},
			Experiment: &chain.Experiment{Name: "effort", Arms: []chain.Arm{{Profile: "plain", Weight: 3}, {Profile: "deep", Weight: 0.5}}},
			Escalation: []chain.Escalation{{FromRound: 3, Profile: "deep"}},
		},
	}
}

func inUTF16(order binary.AppendByteOrder) func(string) string {
	return func(text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
}

func TestEveryFormatReadsAlikeHoweverSaved(t *testing.T) {
	t.Parallel()
	ways := map[string]func(string) string{
		"clean":        func(text string) string { return text },
		"BOM":          func(text string) string { return "\uFEFF" + text },
		"CRLF":         strings.NewReplacer("\n", "\r\n").Replace,
		"UTF-16LE":     inUTF16(binary.LittleEndian),
		"UTF-16BE":     inUTF16(binary.BigEndian),
		"Windows-1252": strings.NewReplacer("é", "\xe9").Replace,
		"quoted":       strings.NewReplacer(" 300", ` "300"`, " 12.5", ` "$12.50"`, " 3600000", ` "3,600,000"`, " 1200000", " 1.2e+06", " true", ` "True"`).Replace,
		"snake_case": strings.NewReplacer("maxTurns", "max_turns", "maxBudgetUsd", "max_budget_usd", "mcpServers", "mcp_servers", "workDir", "work_dir",
			"fromRound", "from_round", "baseUrl", "base_url", "fallbackProviders", "FALLBACK_PROVIDERS", "acceptEdits", "accept_edits").Replace,
		"kebab-case": strings.NewReplacer("maxTurns", "max-turns", "passMcpToCli", "pass-mcp-to-cli", "workDir", "work-dir", "rate_limit", "rate-limit").Replace,
		"letter case": strings.NewReplacer("llm", "LLM", "maxTurns", "maxturns", "mcpServers", "MCPServers", "acceptEdits", "ACCEPTEDITS",
			"high", "High", "codex-cli", "Codex-CLI", "quota", "Quota", "GET", "get", "personality", "Personality").Replace,
	}
	for _, name := range samples {
		clean := mustLoad(t, name, sample(t, name))
		for way, save := range ways {
			for _, savedAs := range []string{name, "no-extension"} {
				got := mustLoad(t, savedAs, save(sample(t, name)))
				want := fullCharacter()
				if way == "Windows-1252" {
					want.Warnings = []Warning{{Code: "encoding", Problem: "bytes that are not UTF-8 were read as Windows-1252, the first on this line; save the file as UTF-8"}}
				}
				if diff := cmp.Diff(want, got, ignorePlaces); diff != "" {
					t.Errorf("%s, %s, as %s (-want +got):\n%s", name, way, savedAs, diff)
				}
				if !reflect.DeepEqual(got.LLM.Lines, clean.LLM.Lines) {
					t.Errorf("%s, %s: lines %v, want %v", name, way, got.LLM.Lines, clean.LLM.Lines)
				}
			}
		}
	}
}

func TestEachKeyKnowsItsLine(t *testing.T) {
	t.Parallel()
	for _, name := range samples {
		text := sample(t, name)
		lines := strings.Split(text, "\n")
		llm := mustLoad(t, name, text).LLM
		deep := llm.Profiles["deep"]
		stated := 0
		for _, layer := range []chain.Layer{llm.Layer, llm.Providers[0].Layer, llm.Providers[1].Layer, deep.Layer, deep.Providers[0].Layer} {
			for key, line := range layer.Lines {
				stated++
				if !strings.Contains(lines[line-1], key) {
					t.Errorf("%s: %s is said to be on line %d: %s", name, key, line, lines[line-1])
				}
			}
		}
		if stated != 40 {
			t.Errorf("%s states %d keys, want 40", name, stated)
		}
	}
}

func TestShapes(t *testing.T) {
	t.Parallel()
	const character = `{"llm": {"model": "m", "providers": {"z": null, "a": {}}}}`
	release := "kind: HelmRelease\nspec:\n  values:\n    character: " + character + "\n"
	tests := []struct {
		name, content string
		hops          string
		modelLine     int
	}{
		{"character.json", character, "z a", 1},
		{"values.yaml", "image: x\ncharacter: " + character, "a z", 2},
		{"values.json", `{"character": ` + character + "}", "a z", 1},
		{"release.yaml", release, "a z", 4},
		{"stream.yaml", "---\napiVersion: v1\nkind: Namespace\n---\n# nothing\n---\n" + release, "a z", 10},
		{"list.yaml", "kind: List\nitems:\n- kind: HelmRelease\n  spec: {values: {character: " + character + "}}", "a z", 4},
		{"block.yaml", "kind: ConfigMap\ndata:\n  other.json: '{'\n  character.json: |\n\n    " + character, "z a", 6},
		{"quoted.yaml", "kind: ConfigMap\ndata:\n  character.toml: \"\\n\\n[llm]\\nmodel='m'\\nproviders.z={}\\nproviders.a={}\"", "z a", 3},
		{"values-from.yaml", "kind: ConfigMap\ndata:\n  values.yaml: |\n    image: x\n    character: " + character, "a z", 5},
	}
	for _, test := range tests {
		llm := mustLoad(t, test.name, test.content).LLM
		if got := llm.Providers[0].Name + " " + llm.Providers[1].Name; got != test.hops || llm.Lines["model"] != test.modelLine {
			t.Errorf("%s: hops %q and the model on line %d, want %q and %d", test.name, got, llm.Lines["model"], test.hops, test.modelLine)
		}
	}
}

func TestBlankValuesAreUnsetButNullRemovesAVariable(t *testing.T) {
	t.Parallel()
	llm := mustLoad(t, "c.yaml", "llm:\n  model: m\n  effort: ''\n  maxTurns:\n  fallbackOn: []\n  env: {GONE: null, EMPTY: '', UMASK: 022}").LLM
	if diff := cmp.Diff(map[string]int{"model": 2, "fallbackOn": 5, "env": 6}, llm.Lines); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]*string{"GONE": nil, "EMPTY": new(""), "UMASK": new("022")}, llm.Settings.Env); diff != "" {
		t.Error(diff)
	}
}

func TestNamesOfHopsAndProfilesMatchInAnyCase(t *testing.T) {
	t.Parallel()
	llm := mustLoad(t, "c.yaml", `llm:
  provider: SONNET
  fallbackProviders: Claude-CLI, sonnet
  providers: {Sonnet: {}}
  profiles: {Deep: {providers: {sonnet: {}}}}
  escalation: [{fromRound: 2, profile: deep}]`).LLM
	got := slices.Concat(llm.FallbackProviders, []string{llm.Settings.Provider, llm.Profiles["Deep"].Providers[0].Name, llm.Escalation[0].Profile})
	if diff := cmp.Diff([]string{"claude-cli", "Sonnet", "Sonnet", "Sonnet", "Deep"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSystemPrompt(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"llm: {model: m}": "",
		"personality: Be kind.": "Be kind.\n\n## Background knowledge\n\n" +
			"## Style\n- Language: English\n- Tone: helpful\n- Format: concise\n\n- Always reply in English.",
		"{personality: Be kind., lore: One fact., style: {tone: dry}}": "Be kind.\n\n## Background knowledge\n- One fact.\n\n## Style\n- Tone: dry",
	} {
		if got := mustLoad(t, "c.yaml", content).Agent.SystemPrompt; got != want {
			t.Errorf("%s:\ngot  %q\nwant %q", content, got, want)
		}
	}
}

func TestUnknownKeysWarnWithTheNearest(t *testing.T) {
	t.Parallel()
	character, err := parse("c.yaml", `memory: {ttl: 1, ttl: 2}
llm:
  model: m
  max_turn: 3
  timeout: 5
  reasoningEffort: high
  fallbacks: []
  providers:
    a: {modle: x, deadlineMs: 1}`, catalog)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, warning := range character.Warnings {
		got = append(got, warning.String())
	}
	want := []string{
		`c.yaml:4: llm.max_turn: unknown key, ignored; did you mean "maxTurns"?`,
		`c.yaml:5: llm.timeout: unknown key, ignored; did you mean "timeoutMs"?`,
		`c.yaml:6: llm.reasoningEffort: unknown key, ignored; did you mean "effort"?`,
		`c.yaml:7: llm.fallbacks: unknown key, ignored; did you mean "fallbackOn"?`,
		`c.yaml:9: llm.providers.a.modle: unknown key, ignored; did you mean "model"?`,
		`c.yaml:9: llm.providers.a.deadlineMs: is not read here; move it directly under llm`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, name := range samples {
		text := sample(b, name)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := parse(name, text, catalog); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
