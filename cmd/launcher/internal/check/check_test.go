package check

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/setup"
)

type tree = map[string]string

var today = time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC)

func write(t *testing.T, files tree) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func run(t *testing.T, options Options) *Report {
	t.Helper()
	catalog, err := setup.Catalog(nil)
	if err != nil {
		t.Fatal(err)
	}
	catalog.Providers = append(catalog.Providers, options.Catalog.Providers...)
	options.Catalog = catalog
	if options.On.IsZero() {
		options.On = today
	}
	report, err := Run(options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func checkTree(t *testing.T, files tree) *Report {
	t.Helper()
	return run(t, Options{Paths: []string{write(t, files)}})
}

// assertFindings compares findings written as "a.yaml:7 error no-credential".
func assertFindings(t *testing.T, report *Report, want ...string) {
	t.Helper()
	var got []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprintf("%s:%d %s %s", filepath.Base(f.File), f.Line, f.Severity, f.Code))
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("findings (-want +got):\n%s\n%s", diff, report.Text())
	}
}

// release is a HelmRelease with llm on line 7, and any further values from line 8.
func release(name, llm string, values ...string) string {
	return fmt.Sprintf("kind: HelmRelease\nmetadata: {name: %s, namespace: agents}\nspec:\n  values:\n    character:\n      name: Dev\n      llm: %s\n    %s\n",
		name, llm, strings.Join(values, "\n    "))
}

func env(name, value string) string {
	return fmt.Sprintf("extraEnv: [{name: %s, value: %q}]", name, value)
}

const (
	claude = "{provider: claude-cli, model: claude-opus-5-5}"
	codex  = "{provider: codex-cli, model: gpt-6.1-sol}"
)

func TestFindingsOfOneCharacter(t *testing.T) {
	t.Parallel()
	const opus = "llm:\n  provider: claude-cli\n  model: claude-opus-5-5\n"
	tests := map[string]struct {
		content string
		want    []string
	}{
		"clean":              {opus, nil},
		"every bad key":      {opus + "  maxTurns: x\n  authMode: y", []string{"4 error invalid", "5 error invalid"}},
		"unknown effort":     {opus + "  effort: extreme", []string{"4 error invalid"}},
		"no model":           {"personality: Hi\nllm: {provider: claude-cli}", []string{"2 error invalid"}},
		"an owned flag":      {opus + "  extraArgs: [--model, x]", []string{"4 error invalid"}},
		"cross, first":       {"llm:\n  provider: codex-cli\n  model: claude-opus-5-5", []string{"3 error cross-vendor-model"}},
		"cross, fallback":    {opus + "  fallbackProviders: [codex-cli]", []string{"4 error cross-vendor-model"}},
		"unknown key":        {opus + "  efort: high", []string{"4 warning unknown-key"}},
		"dead in llm":        {opus + "  temperature: 0.1", []string{"4 warning dead-key"}},
		"dead in a hop":      {opus + "  providers:\n    claude-cli: {search: true}", []string{"5 warning dead-key"}},
		"set by every hop":   {opus + "  effort: high\n  providers: {claude-cli: {effort: low}}", []string{"4 warning dead-key"}},
		"set by one of two":  {opus + "  effort: high\n  fallbackProviders: [anthropic]\n  providers: {claude-cli: {effort: low}}", nil},
		"live on a fallback": {opus + "  temperature: 0.1\n  fallbackProviders: [anthropic]", nil},
		"live in a profile":  {opus + "  temperature: 0.1\n  profiles: {api: {provider: anthropic}}", nil},
		"not inherited":      {"llm:\n  model: claude-opus-5-5\n  command: /opt/claude\n  fallbackProviders: [claude-cli]", []string{"3 warning changed-meaning", "3 warning dead-key"}},
		"model never run":    {opus + "  providers: {claude-cli: {model: claude-sonnet-5-5}}", []string{"3 warning dead-key"}},
		"implicit":           {opus + "  providers:\n    codex-cli: {model: gpt-6.1-sol}", []string{"5 warning implicit-hop"}},
		"stale":              {opus + "  providers:\n    claude-cli: {model: claude-opus-4-7}", []string{"5 warning stale-hop-model"}},
		"same but for [1m]":  {opus + "  fallbackProviders: [claude-tmux]\n  providers: {claude-tmux: {model: 'claude-opus-5-5[1m]'}}", nil},
		"another family":     {opus + "  fallbackProviders: [small]\n  providers: {small: {provider: claude-cli, model: claude-sonnet-5-5}}", nil},
		"unpriced":           {"llm: {provider: claude-cli, model: claude-opus-9}", []string{"1 warning unpriced-model"}},
		"moving alias":       {"llm: {provider: claude-cli, model: opus}", nil},
		"self-hosted":        {"llm: {provider: openai-api, model: qwen, baseUrl: 'http://127.0.0.1:8000/v1'}", nil},
		"capped":             {"llm:\n  provider: claude-cli\n  model: claude-sonnet-4-6\n  effort: xhigh", []string{"4 warning effort-capped"}},
		"in profiles": {
			opus + "  profiles:\n    a: {model: claude-opus-9}\n    b: {effort: extreme}\n    c: {effort: ultra}",
			[]string{"5 warning unpriced-model", "6 error invalid", "7 warning effort-capped"},
		},
		"once despite profiles": {"llm:\n  provider: claude-cli\n  model: claude-opus-9\n  profiles: {a: {effort: low}}", []string{"3 warning unpriced-model"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var want []string
			for _, finding := range test.want {
				want = append(want, "a.yaml:"+finding)
			}
			assertFindings(t, checkTree(t, tree{"a.yaml": test.content}), want...)
		})
	}
}

func TestCredentialsAreJudgedByTheChart(t *testing.T) {
	t.Parallel()
	const (
		codexByKey = "{provider: codex-cli, model: gpt-6.1-sol, authMode: api-key}"
		openAI     = "{provider: openai-api, model: gpt-6.1-sol}"
		fromSecret = "extraEnv: [{name: OPENAI_API_KEY, valueFrom: {secretKeyRef: {name: s, key: k}}}]"
	)
	tests := map[string]struct {
		content string
		want    Severity
	}{
		"Claude has the chart's token": {release("a", claude), ""},
		"Claude's token removed":       {release("a", "{provider: claude-cli, model: opus, env: {CLAUDE_CODE_OAUTH_TOKEN: null}}"), Error},
		"Claude told to use a key":     {release("a", "{provider: claude-cli, model: opus, authMode: api-key}"), Error},
		"Claude given a key":           {release("a", "{provider: claude-cli, model: opus, authMode: api-key}", env("ANTHROPIC_API_KEY", "x")), ""},
		"a token in the key's place":   {release("a", "{provider: claude-cli, model: opus, authMode: api-key}", env("ANTHROPIC_API_KEY", "sk-ant-oat01-x")), Error},
		"Bedrock switched off":         {release("a", "{provider: claude-cli, model: opus, authMode: api-key}", env("CLAUDE_CODE_USE_BEDROCK", "0")), Error},
		"a key within other text":      {release("a", "{provider: claude-cli, model: opus, authMode: api-key, env: {ANTHROPIC_API_KEY: 'sk-${K}'}}", env("K", "x")), ""},
		"device auth in the hop":       {release("a", "{provider: codex-cli, model: gpt-6.1-sol, env: {CODEX_DEVICE_AUTH: 'true'}}"), ""},
		"Codex first":                  {release("a", codex), Error},
		"Codex as a fallback":          {release("a", "{provider: claude-cli, model: opus, fallbackProviders: [b], providers: {b: "+codex+"}}"), Warning},
		"Codex may not spend the key":  {release("a", codex, fromSecret), Error},
		"Codex with device auth":       {release("a", codex, env("CODEX_DEVICE_AUTH", "true")), ""},
		"Codex with device auth off":   {release("a", codex, env("CODEX_DEVICE_AUTH", "false")), Error},
		"Codex with a kept home":       {release("a", codex, "codexHomePersistence: {enabled: true}"), ""},
		"Codex given a key":            {release("a", codexByKey, fromSecret), ""},
		"the optional key":             {release("a", codexByKey, "secrets: {existingSecret: s}"), Warning},
		"inline secrets without it":    {release("a", openAI, "secrets: {anthropicApiKey: x}"), Error},
		"inline secrets with it":       {release("a", openAI, "secrets: {openaiApiKey: x}"), ""},
		"an API's optional key":        {release("a", openAI), Warning},
		"an API's named key":           {release("a", "{provider: openai-api, model: gpt-6.1-sol, apiKeyEnv: MY_KEY}"), Error},
		"values from elsewhere":        {release("a", codex) + "  valuesFrom: [{kind: Secret, name: s}]", Warning},
		"a values file":                {"\n\n\n\n\n\ncharacter: {llm: " + codex + "}", Warning},
		"no pod is described":          {"llm: " + codex, ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var want []string
			if test.want != "" {
				want = []string{fmt.Sprintf("a.yaml:7 %s no-credential", test.want)}
			}
			assertFindings(t, checkTree(t, tree{"a.yaml": test.content}), want...)
		})
	}
}

func TestNoLoginOrBinaryOfThisMachineIsUsed(t *testing.T) {
	t.Parallel()
	home := write(t, tree{".credentials.json": `{"claudeAiOauth": {"accessToken": "x"}}`})
	command := filepath.Join(home, "claude")
	if err := os.WriteFile(command, []byte("#!/bin/sh\n: >\"$0.ran\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	assertFindings(t, checkTree(t, tree{
		"a.yaml": release("a", fmt.Sprintf("{provider: claude-cli, model: opus, env: {CLAUDE_CODE_OAUTH_TOKEN: null, CLAUDE_CONFIG_DIR: %q}}", home)),
		"b.yaml": release("b", fmt.Sprintf("{provider: claude-cli, model: opus, command: %q}", command)),
	}), "a.yaml:7 error no-credential")
	if exists(command + ".ran") {
		t.Error("a config's command was started")
	}
}

func TestRetirementGoesByDateAndLogin(t *testing.T) {
	t.Parallel()
	lastDay := time.Date(2026, 10, 14, 0, 0, 0, 0, time.UTC) // of gpt-5.5 with a ChatGPT login
	byLogin := []string{write(t, tree{"a.yaml": "llm: {provider: codex-cli, model: gpt-5.5}"})}
	byKey := []string{write(t, tree{"a.yaml": "llm: {provider: codex-cli, model: gpt-5.5, authMode: api-key}"})}
	assertFindings(t, run(t, Options{Paths: byLogin, On: lastDay.AddDate(0, 0, -31)}))
	assertFindings(t, run(t, Options{Paths: byLogin, On: lastDay.AddDate(0, 0, -30)}), "a.yaml:1 warning retired-model")
	assertFindings(t, run(t, Options{Paths: byKey, On: lastDay.AddDate(0, 0, 1)}))
}

func TestThePodsOverridesAreInTheChain(t *testing.T) {
	t.Parallel()
	report := checkTree(t, tree{
		"a.yaml": release("a", claude, env("LAUNCHER_EFFORT", "low")),
		"b.yaml": release("b", claude, env("LAUNCHER_EFFORT", "extreme")),
	})
	assertFindings(t, report, "b.yaml:8 error invalid")
	if diff := cmp.Diff([]chain.Summary{{Name: "claude-cli", Provider: "claude-cli", Model: "claude-opus-5-5", Effort: "low"}}, report.Agents[0].Hops); diff != "" {
		t.Error(diff)
	}
}

func TestDuplicateIDsNeedTwoReleasesInOneNamespace(t *testing.T) {
	t.Parallel()
	id := env("AGENT_ID", "dev")
	assertFindings(t, checkTree(t, tree{"x/a.yaml": release("a", claude, id), "y/b.yaml": release("b", claude, id)}),
		"a.yaml:8 error duplicate-agent-id", "b.yaml:8 error duplicate-agent-id")
	assertFindings(t, checkTree(t, tree{"staging/a.yaml": release("a", claude, id), "production/a.yaml": release("a", claude, id)}))
	assertFindings(t, checkTree(t, tree{"x/a.yaml": release("a", claude, id), "y/b.yaml": release("b", claude, id), "y/kustomization.yaml": "namespace: other"}))
}

func TestDriftBlamesTheOddOneOut(t *testing.T) {
	t.Parallel()
	withFallback := "{provider: claude-cli, model: 'claude-opus-5-5[1m]', fallbackProviders: [s], providers: {s: {provider: claude-cli, model: claude-sonnet-5-5}}}"
	assertFindings(t, checkTree(t, tree{
		"a.yaml": release("a", "{provider: claude-cli, model: claude-opus-4-7}"),
		"b.yaml": release("b", claude),
		"c.yaml": release("c", withFallback),
		"d.yaml": "{name: Other, llm: {provider: claude-cli, model: claude-haiku-5-5}}",
	}), "a.yaml:7 warning model-drift")
}

func TestWhatIsNoAgentsConfigIsPassedOver(t *testing.T) {
	t.Parallel()
	dir := write(t, tree{
		"a.yaml":                     release("a", claude) + "---\n" + release("b", claude),
		"broken.yaml":                "a: [",
		"patch.yaml":                 release("a", "{effort: high, efort: low}"),
		"kustomization.yaml":         "patches: [{path: patch.yaml}]",
		"redis.yaml":                 "kind: HelmRelease\nspec: {values: {replicaCount: 1}}",
		"other-tool.yaml":            "llm: {endpoint: x}",
		"tsconfig.json":              "{ // comment\n}",
		"play.yaml":                  "a: {{ b }}",
		"empty.yaml":                 "",
		"README.md":                  "llm: [",
		".git/x.yaml":                "llm: [",
		"node_modules/x.json":        "{",
		"chart/Chart.yaml":           "name: chart",
		"chart/values.yaml":          "character: {}",
		"chart/templates/agent.yaml": "llm: {{ .Values.llm }}",
	})
	for link, target := range map[string]string{"loop": ".", "link.yaml": "a.yaml", "dangling.yaml": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	report := run(t, Options{Paths: []string{dir, filepath.Join(dir, "a.yaml")}})
	assertFindings(t, report, "broken.yaml:1 error invalid", "patch.yaml:7 warning unknown-key")
	if len(report.Agents) != 2 {
		t.Errorf("want 2 agents:\n%s", report.Text())
	}
	assertFindings(t, run(t, Options{Paths: []string{filepath.Join(dir, "redis.yaml")}}), "redis.yaml:1 error invalid")
}

func TestACommentSilencesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	report := checkTree(t, tree{
		"a.yaml": `llm:
  provider: claude-cli
  model: claude-opus-5-5
  temperature: 0.1 # launcher-check: ignore dead-key kept for the old runtime
  maxTokens: 5
  # launcher-check: ignore unknown-key, dead-key
  # The reason may go on.
  search: true
  foo: 1 # launcher-check: ignore dead-key not unknown-key`,
		"b.json": `{"$comment": "launcher-check: ignore-file unknown-key",` + "\n" + `"llm": {"model": "claude-opus-5-5", "foo": 1}}`,
	})
	assertFindings(t, report, "a.yaml:5 warning dead-key", "a.yaml:9 warning unknown-key")
	if report.Silenced != 3 {
		t.Errorf("%d silenced, want 3", report.Silenced)
	}
}

func FuzzSilences(f *testing.F) {
	f.Add("# launcher-check: ignore a, b why\nkey: 1 # launcher-check: ignore-file c\n")
	f.Fuzz(func(t *testing.T, text string) {
		for line := range readSilences(text) {
			if line < 0 || line > 1+strings.Count(text, "\n") {
				t.Fatalf("line %d is not in the text", line)
			}
		}
	})
}

func TestCompareFollowsMovesAndProfiles(t *testing.T) {
	t.Parallel()
	before := write(t, tree{
		"old/a.yaml": release("a", "{provider: claude-cli, model: opus, profiles: {deep: {effort: high}, gone: {}}}"),
		"b.yaml":     release("b", claude),
	})
	after := write(t, tree{
		"new/a.yaml": release("a", "{provider: claude-cli, model: opus, profiles: {deep: {effort: max}}}"),
		"b.yaml":     release("renamed", "{provider: claude-cli}"),
	})
	assertChanges(t, run(t, Options{Paths: []string{after}, Against: before}),
		"renamed: claude-cli=claude-opus-5-5 → (would not run)",
		"a (profile deep): claude-cli: effort high → max",
		"a (profile gone): removed: claude-cli=opus")
}

func TestCompareTakesABrokenFileForNoRemoval(t *testing.T) {
	t.Parallel()
	before := write(t, tree{"a.yaml": release("a", claude), "b.yaml": release("b", "[")})
	after := write(t, tree{"a.yaml": release("a", "["), "b.yaml": release("b", claude)})
	assertChanges(t, run(t, Options{Paths: []string{after}, Against: before}),
		"b: (would not run) → claude-cli=claude-opus-5-5", "a: claude-cli=claude-opus-5-5 → (would not run)")
}

func TestCompareWithACheckoutInsideThisOne(t *testing.T) {
	t.Chdir(write(t, tree{"apps/a/a.yaml": release("a", claude), "apps/b/b.yaml": release("b", claude), "base/apps/a/a.yaml": release("a", claude)}))
	for _, path := range []string{".", "apps", "apps/b"} {
		assertChanges(t, run(t, Options{Paths: []string{path}, Against: "base"}), "b: added: claude-cli=claude-opus-5-5")
	}
}

func assertChanges(t *testing.T, report *Report, want ...string) {
	t.Helper()
	var got []string
	for _, change := range report.Changes {
		got = append(got, change.label()+": "+strings.Join(change.Details, "; "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestNamesStayTextInEveryFormat(t *testing.T) {
	t.Parallel()
	report := &Report{Findings: []Finding{{codeInvalid, Error, "a,b:c.yaml", 3, "100% <b>|x\n::error::\x1b[2J"}}}
	for format, pair := range map[string][2]string{
		"text":     {report.Text(), `a,b:c.yaml:3: error: 100% <b>|x\n::error::\x1b[2J [invalid]`},
		"Markdown": {report.Markdown(), `| error | invalid | a,b:c.yaml:3 | 100% &lt;b>\|x&#92;n::error::&#92;x1b\[2J |` + "\n"},
		"GitHub":   {report.Annotations(), "::error file=a%2Cb%3Ac.yaml,line=3,title=invalid::100%25 <b>|x%0A::error::"},
	} {
		if !strings.Contains(pair[0], pair[1]) {
			t.Errorf("%s:\n%s\nlacks\n%s", format, pair[0], pair[1])
		}
	}
}
