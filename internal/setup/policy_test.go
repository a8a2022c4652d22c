package setup

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/zap"

	"rig.internal/launcher/chain"
)

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// resolve makes the chain of a YAML config, on a machine with that HOME and those variables.
func resolve(t testing.TB, home, config string, environ ...string) *Chain {
	t.Helper()
	machine, err := NewMachine(append([]string{"HOME=" + home}, environ...), zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := machine.Load(writeFile(t, filepath.Join(home, "config.yaml"), config))
	if err != nil {
		t.Fatal(err)
	}
	c, err := loaded.Resolve(Choices{Workdir: home})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestWhatTheFirstHopDoesNotGet(t *testing.T) {
	const claude, codex = "provider: claude-cli, model: claude-opus-5-5", "provider: codex-cli, model: gpt-6.1-sol"
	environ := []string{
		"CLAUDE_CODE_OAUTH_TOKEN=a", "ANTHROPIC_API_KEY=b", "OPENAI_API_KEY=c", "CODEX_API_KEY=d", "AWS_BEARER_TOKEN_BEDROCK=e",
		"MINE=a-key-that-has-two-names", "COPY=a-key-that-has-two-names", "LOCAL=f", "USER=g", "SAVED=sk-ant-oat01-h",
	}
	for llm, want := range map[string]string{
		claude: "",
		codex:  "CLAUDE_CODE_OAUTH_TOKEN SAVED",
		claude + ", providers: {b: {" + codex + "}}":                                             "CODEX_API_KEY",
		claude + ", providers: {b: {" + codex + ", authMode: api-key}}":                          "CODEX_API_KEY OPENAI_API_KEY",
		claude + ", providers: {b: {" + codex + ", extraArgs: [-c, model_provider=local]}}":      "LOCAL",
		claude + ", providers: {b: {provider: anthropic}}":                                       "",
		claude + ", providers: {b: {provider: openai-api, apiKeyEnv: MINE}}":                     "COPY MINE",
		claude + ", profiles: {p: {providers: {b: {provider: openai-api}}}}":                     "OPENAI_API_KEY",
		claude + ", providers: {b: {provider: openai-api, env: {OPENAI_API_KEY: '${LOCAL}'}}}":   "LOCAL",
		claude + ", env: {OPENAI_API_KEY: '${OPENAI_API_KEY}'}, fallbackProviders: [openai-api]": "",

		claude + ", providers: {b: {" + claude + ", settings: {env: {ANTHROPIC_CUSTOM_HEADERS: 'A: ${USER}, B: Bearer ${LOCAL}'}}}}": "LOCAL",
		claude + ", providers: {b: {" + claude + ", env: {CLAUDE_CODE_USE_BEDROCK: '1'}}}":                                           "AWS_BEARER_TOKEN_BEDROCK",
		codex + ", providers: {b: {" + claude + ", authMode: subscription}}":                                                         "CLAUDE_CODE_OAUTH_TOKEN SAVED",
		codex + ", providers: {b: {" + claude + "}}":                                                                                 "ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN SAVED",
	} {
		home := t.TempDir()
		writeFile(t, home+"/.codex/config.toml", "[model_providers.local]\nenv_key = \"LOCAL\"\n")
		c := resolve(t, home, "llm: {"+llm+"}", environ...)
		request := c.Request(c.Plan.Hops[0], chain.Opening{})
		invocation, err := c.Describe(c.Plan.Hops[0], chain.Opening{})
		if err != nil {
			t.Fatal(err)
		}
		got := slices.DeleteFunc(slices.Sorted(maps.Keys(request.Withheld)), func(name string) bool { return invocation.Env[name] != "" })
		if diff := cmp.Diff(strings.Fields(want), got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", llm, diff)
		}
		for _, name := range got {
			if Lookup(request.Environ, name) != "" || !slices.Contains(invocation.UnsetEnv, name) {
				t.Errorf("%s: %s is still given, or the dry-run does not name it", llm, name)
			}
		}
	}
}

func TestTheKeyOfAnInheritedCloudIsWithheld(t *testing.T) {
	c := resolve(t, t.TempDir(), "llm: {provider: codex-cli, model: gpt-6.1-sol, providers: {claude-cli: {model: claude-opus-5-5}}}",
		"CLAUDE_CODE_USE_BEDROCK=1", "AWS_BEARER_TOKEN_BEDROCK=a", "AWS_SECRET_ACCESS_KEY=b")
	if diff := cmp.Diff(map[string]string{"AWS_BEARER_TOKEN_BEDROCK": "a"}, c.Request(c.Plan.Hops[0], chain.Opening{}).Withheld); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheDryRunOfAnAPIHopNamesWhatIsWithheld(t *testing.T) {
	c := resolve(t, t.TempDir(), "llm: {provider: openai-api, model: gpt-6.1-sol}", "CLAUDE_CODE_OAUTH_TOKEN=a", "OPENAI_API_KEY=b")
	invocation, err := c.Describe(c.Plan.Hops[0], chain.Opening{})
	if got := invocation.Details["withheld"]; err != nil || got != "CLAUDE_CODE_OAUTH_TOKEN" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSecretsInsideURLsAndArgumentsAreLearned(t *testing.T) {
	c := resolve(t, t.TempDir(), `
llm: {provider: openai-api, model: m, baseUrl: "https://h/v1?key=of-the-address", env: {CACHE: "redis://:of-the-hop@h"}}
mcpServers:
  a: {command: server, args: [--token, "${PLAIN}"], env: {DB: "postgres://u:of-the-server@h"}}
  b: {url: "https://h/mcp?token=of-the-url", headers: {Authorization: Bearer of-the-header, Referer: "https://u:of-the-referer@h"}}
`, "DATABASE_URL=postgres://u:of-the-pod@h/shop", "PLAIN=of-the-argument")
	for _, place := range []string{"address", "hop", "server", "url", "header", "referer", "pod", "argument"} {
		if got := c.Secrets.Text("denied: of-the-" + place); got != "denied: [redacted]" {
			t.Errorf("got %q", got)
		}
	}
}
