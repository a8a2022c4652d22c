package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
)

func aliasBomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	return text
}

var brokenConfigs = []struct{ name, content, want string }{
	{"c.json", "", "c.json:1: llm: not found; give a character"},
	{"c.json", "[1]", "c.json:1: llm: not found"},
	{"c.yaml", "apiVersion: v1\nkind: Service", "c.yaml:1: llm: not found"},
	{"c.json", "{\n\"llm\": {\n\"model\": \"m\",\n}}", "c.json:3: invalid JSON: invalid character ',' at start of value; remove the comma"},
	{"c.json", "{\n// why\n}", "JSON has no comments"},
	{"c.json", "{\n\"llm\": {\n", "c.json:2: invalid JSON: the file ends too early"},
	{"c.json", "{}\n\n}", "c.json:3: invalid JSON: text follows"},
	{"c.json", "{\x00}\x00", "c.json:1: holds a NUL byte; save the file as UTF-8"},
	{"c.json", "```json\n{}\n```", "remove the Markdown fence"},
	{"c.toml", "llm.model = “m”", "curly quotes"},
	{"c.yaml", "llm:\n  model: m\n\u00a0\u00a0effort: high", "c.yaml:3: invalid YAML: the indentation is not all spaces; indent this line again (there is a no-break space"},
	{"c.toml", "[llm]\n\nmodel = opus", "c.toml:3: invalid TOML"},
	{"c.yaml", "llm:\n  model: m\n\teffort: high", "c.yaml:3: invalid YAML: found a tab"},
	{"c.yaml", "a: 1\n---\nb:\n  llm:\n    model: m\n    search: true\n   effort: high\nc: 1\n", "c.yaml:7: invalid YAML: did not find expected key"},
	{"c.yaml", "a: 1\nllm:\n  model: 'm\n  effort: high\nb: 1\n", "c.yaml:3: invalid YAML"},
	{"c.yaml", "a: 1\nllm:\n  model: *m\nb: 1\n", "c.yaml:3: invalid YAML: an alias has no anchor"},
	{"c.yaml", "llm:\n  model: {{ .Values.model }}", "c.yaml:2: invalid YAML: a key is a list or an object"},
	{"c.yaml", "llm: {provider: claude-cli, model: claude-opus-5-5[1m]}", `c.yaml:1: invalid YAML: a value inside { } or [ ] has a bracket of its own; quote it, as in "claude-opus-5-5[1m]"`},
	{"c.yaml", "llm:\n  providers: {blå: {},\n    å: {model: opus[1m]}}", "c.yaml:3: invalid YAML: a value inside { } or [ ] has a bracket"},
	{"c.yaml", "llm:\n  extraArgs: [--add-dir, a${HOME}]", "c.yaml:2: invalid YAML: a value inside { } or [ ] has a bracket"},
	{"c.yaml", "name: a\npersonality: You are Dev-E. Rule: open a PR.", "c.yaml:2: invalid YAML: a value has a colon of its own; quote the whole value"},
	{"c.yaml", "llm:\n  model: m\n    effort: high", "c.yaml:3: invalid YAML: mapping values are not allowed in this context; check the indentation"},
	{"c.yaml", "llm:\n  model: m\n  effort\n\n  search: true", "c.yaml:3: invalid YAML: could not find expected ':'"},
	{"c.yaml", "a: ååååå\nb: x\x1by\n\n\n\n\nc: 1", "c.yaml:2: invalid YAML: control characters are not allowed"},
	{"c.yaml", "kind: ConfigMap\ndata:\n  character.json: |\n    {\n     \"llm\" 1}", "c.yaml:5: data.character.json: invalid JSON"},
	{"c.yaml", "kind: ConfigMap\ndata:\n  character.yaml: |\n    llm:\n      search: 7", `c.yaml:5: llm.search: "7" is neither true nor false`},
	{"c.yaml", "llm: {model: a}\n---\nllm: {model: b}", "c.yaml:3: a second character (the first is on line 1)"},

	{"c.json", "{\"llm\": {\"model\": \"a\",\n\"Model\": \"b\"}}", "c.json:2: llm.Model: is a duplicate of the key on line 1; keep one"},
	{"c.yaml", "llm: {model: a}\nllm: {model: b}", "c.yaml:2: llm: is a duplicate of the key on line 1"},
	{"c.yaml", "character: {}\ncharacter: {llm: {model: b}}", "c.yaml:2: character: is a duplicate"},
	{"c.toml", "[llm]\nmodel = 'a'\nmodel = 'b'", "c.toml:3: invalid TOML: Key 'llm.model' has already been defined; keep one"},

	{"c.yaml", "character: Dev-E", "c.yaml:1: character: is text; make it an object"},
	{"c.yaml", "llm: opus", "c.yaml:1: llm: is text; make it an object"},
	{"c.yaml", "llm: {providers: [codex-cli]}", "llm.providers: is a list; make it an object"},
	{"c.yaml", "llm: {extraArgs: --verbose}", "llm.extraArgs: is text; make it a list"},
	{"c.yaml", "llm: {model: [a]}", "llm.model: is a list; make it text"},
	{"c.yaml", "llm: {model: --help}", "llm.model: is not a name"},
	{"c.yaml", "llm: {maxTurns: -1}", `llm.maxTurns: "-1" does not fit; use a whole number from 0 to`},
	{"c.yaml", "llm: {maxTurns: 1.5}", `llm.maxTurns: "1.5" does not fit`},
	{"c.yaml", "llm: {maxTurns: '1,5'}", `llm.maxTurns: "1,5" does not fit`},
	{"c.yaml", "llm: {timeoutMs: 300.000}", `llm.timeoutMs: "300.000" could have decimals or thousands`},
	{"c.yaml", "llm: {timeoutMs: 20m}", "with no unit"},
	{"c.yaml", "llm: {timeoutMs: 1e30}", "llm.timeoutMs"},
	{"c.yaml", "llm: {temperature: '0,3'}", "with a dot for decimals"},
	{"c.toml", "llm.maxBudgetUsd = nan", "llm.maxBudgetUsd"},
	{"c.yaml", "llm: {authMode: oauth}", `llm.authMode: "oauth" is not known; use one of auto, subscription, device-auth, api-key`},
	{"c.yaml", "llm:\n  fallbackOn:\n  - quota\n  - refusal", `c.yaml:4: llm.fallbackOn[1]: "refusal" is not known`},
	{"c.json", `{"llm": {"extraArgs": ["a\u0000"]}}`, "llm.extraArgs[0]: holds a NUL"},
	{"c.toml", "[[llm.escalation]]\nfromRound = 2\nprofile = 'a'\n[[llm.escalation]]\nprofile = 'b'", "c.toml:4: llm.escalation[1]: is incomplete"},
	{"c.yaml", "llm: {escalation: [{fromRound: 2, profile: a}, {fromRound: 2, profile: b}]}", "is a second step from round 2"},
	{"c.yaml", "llm: {experiment: {arms: {a: 1, b: 1}}}", "llm.experiment: is incomplete; give both name and arms"},
	{"c.yaml", "llm: {experiment: {name: x, arms: [a, b]}}", "llm.experiment.arms: is a list; give each profile a weight"},
	{"c.yaml", "llm: {experiment: {name: x, arms: {a, b}}}", "llm.experiment.arms.a: has no weight"},
	{"c.yaml", "llm: {experiment: {name: x, arms: {a: 1, A: 2}}}", "is a duplicate"},
	{"c.toml", "[llm.experiment]\nname = 'x'\narms.a = -1", `c.toml:3: llm.experiment.arms.a: "-1" does not fit`},
	{"c.yaml", "tools:\n- endpoints: []", "c.yaml:2: tools[0].url: is missing; add it"},
	{"c.yaml", "mcpServers: {a: {args: []}}", "mcpServers.a: has nothing to connect to"},

	{"c.json", strings.Repeat("[", 100_000), "nested more than 64 levels"},
	{"c.yaml", strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested more than 64 levels"},
	{"c.yaml", "a: &a [*a]", "nested more than 64 levels"},
	{"c.toml", "a = " + strings.Repeat("[", 100_000), "nested more than 64 levels"},
	{"c.toml", strings.Repeat("a.", 100_000) + "a = 1", "nested more than 64 levels"},
	{"c.yaml", aliasBomb(), "YAML aliases expand to more than 4 MiB"},
	{"c.yaml", "lore: [" + strings.Repeat("a,", 1001) + "]", "lore: has 1001 entries; keep it to 1000"},
}

func TestErrorsNameFileLineFieldAndFix(t *testing.T) {
	t.Parallel()
	for _, test := range brokenConfigs {
		_, err := parse(test.name, test.content, catalog)
		if _, ok := errors.AsType[*chain.ConfigError](err); !ok || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.80q:\ngot  %v\nwant %s", test.content, err, test.want)
		}
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	t.Parallel()
	_, tooLarge := load(t, "c.json", strings.Repeat(" ", document.MaxBytes)+"{}")
	_, missing := Load(filepath.Join(t.TempDir(), "c.json"), catalog)
	_, directory := Load(t.TempDir(), catalog)
	for want, err := range map[string]error{"limit of 4 MiB": tooLarge, "c.json: cannot be read (no such file": missing, "is a directory": directory} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestMessagesQuoteNoSecret(t *testing.T) {
	t.Parallel()
	for _, test := range [][2]string{
		{"c.yaml", "llm: {apiKeyEnv: sk-hunter}"},
		{"c.yaml", "llm: {authMode: hunter-0123456789-0123456789}"},
		{"c.yaml", "llm: {baseUrl: 'me:hunter@localhost'}"},
		{"c.yaml", "llm: {env: [KEY=hunter]}"},
		{"c.yaml", "llm: {env: {KEY=hunter}}"},
		{"c.yaml", "llm: {env: {KEY: [hunter]}}"},
		{"c.yaml", "llm: {env: {KEY: *hunter}}"},
		{"c.toml", "llm.env.KEY = hunter"},
		{"c.toml", "llm.env.KEY = 12_hunter"},
		{"c.json", `{"llm": {"env": {"KEY": "a\uhunter"}}}`},
	} {
		if _, err := parse(test[0], test[1], catalog); err == nil || strings.Contains(err.Error(), "hunt") {
			t.Errorf("%s: %v", test[1], err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range samples {
		f.Add(name, sample(f, name))
	}
	for _, test := range brokenConfigs {
		f.Add(test.name, test.content[:min(len(test.content), 1000)])
	}
	for _, test := range warningCases {
		f.Add(test.name, test.content)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		character, err := parse(name, text, catalog)
		if err != nil {
			if problem, ok := errors.AsType[*chain.ConfigError](err); !ok || problem.Problem == "" || problem.Line < 0 {
				t.Fatalf("not a usable error: %#v", err)
			}
			return
		}
		if _, err := json.Marshal(character); err != nil {
			t.Fatalf("the settings cannot be hashed or handed on: %v", err)
		}
	})
}
