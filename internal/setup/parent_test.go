package setup

import (
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

// toolEnviron starts an attempt of the chain's first hop, and returns what its
// tool would have, with the CLI's and the tool's own variables over it.
func toolEnviron(t *testing.T, c *Chain, more map[string]string) (environ []string) {
	t.Helper()
	values := givenTo(nestingRequest(t, c))
	maps.Copy(values, more)
	for name, value := range values {
		environ = append(environ, name+"="+value)
	}
	return environ
}

// nestingRequest is the first hop's, with a parent file for its tools.
func nestingRequest(tb testing.TB, c *Chain) (chain.Hop, provider.Request) {
	tb.Helper()
	hop := c.Plan.Hops[0]
	request := c.Request(hop, chain.Opening{})
	request.Scratch = tb.TempDir()
	request, err := c.AllowNesting("outer", hop, request)
	if err != nil {
		tb.Fatal(err)
	}
	return hop, request
}

func TestWhatANestedLauncherInherits(t *testing.T) {
	home := t.TempDir()
	writeFile(t, home+"/.claude/settings.json", `{"env": {"OPENAI_BASE_URL": "http://settings.invalid"}}`)
	prices := writeFile(t, home+"/prices.toml", "")
	outer := resolve(t, home, `
llm:
  provider: claude-cli
  env: {ANTHROPIC_BASE_URL: "http://hop.invalid", ANTHROPIC_AUTH_TOKEN: literal-of-the-hop, HTTPS_PROXY: null, GH_TOKEN: null,
    PATH: "/hop:${PATH}", CHARACTER_FILE: /worker.yaml}
  providers: {openai-api: {apiKeyEnv: LOCAL}}
`, "LAUNCHER_MODEL=claude-opus-5-5", "LAUNCHER_API_TOKEN=a", "LAUNCHER_PRICING_FILE=~/prices.toml", "LAUNCHER_CONDUCTOR_FORMAT=basic",
		"CLAUDE_CODE_OAUTH_TOKEN=b", "LOCAL=key-of-the-other-hop", "HTTPS_PROXY=http://proxy.invalid", "GH_TOKEN=c", "PATH=/bin", "EMPTIED=d")
	environ := toolEnviron(t, outer, map[string]string{
		"CLAUDECODE": "1", "CLAUDE_EFFORT": "max", "OPENAI_BASE_URL": "http://settings.invalid", "PATH": "/shell:/hop:/bin",
		"LAUNCHER_EFFORT": "low", "CLAUDE_CONFIG_DIR": "/tool", "EMPTIED": "", "ANTHROPIC_API_KEY": "",
	})

	inner := resolve(t, home, "llm: {provider: claude-cli, model: claude-sonnet-5-5}", environ...)
	want := map[string]string{
		"HOME": home, "LAUNCHER_STATE_DIR": outer.machine.State.Path, "LAUNCHER_PRICING_FILE": prices, "LAUNCHER_CONDUCTOR_FORMAT": "basic",
		"CLAUDE_CODE_OAUTH_TOKEN": "b", "LOCAL": "key-of-the-other-hop", "HTTPS_PROXY": "http://proxy.invalid", "CHARACTER_FILE": "/worker.yaml",
		"PATH": "/shell:/bin", "LAUNCHER_EFFORT": "low", "CLAUDE_CONFIG_DIR": "/tool", "EMPTIED": "",
	}
	if diff := cmp.Diff(want, asMap(inner.machine.environ)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := inner.Secrets.Text("literal-of-the-hop key-of-the-other-hop"); got != "[redacted] [redacted]" {
		t.Errorf("the outer run's secrets show as %q", got)
	}
	if got := Lookup(inner.Request(inner.Plan.Hops[0], chain.Opening{}).Environ, "LOCAL"); got != "" {
		t.Error("the inner run's tools get the key of an outer hop")
	}
}

func TestANestedLauncherNamesTheSandboxThatStopsIt(t *testing.T) {
	outer := resolve(t, t.TempDir(), "llm: {provider: codex-cli, model: gpt-6.1-sol}")
	machine, err := NewMachine(toolEnviron(t, outer, map[string]string{"CODEX_SANDBOX_NETWORK_DISABLED": "1"}), zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	if err := machine.CheckNesting(); err == nil || !strings.Contains(err.Error(), "no network") || !strings.Contains(err.Error(), "dangerouslyBypass") {
		t.Errorf("got %v", err)
	}
}

func TestAParentFileThatCannotBeReadIsAnError(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, dir + "/gone", writeFile(t, dir+"/other", "{}"), writeFile(t, dir+"/cut", `{"runId": "a`)} {
		if _, err := NewMachine([]string{parentVariable + "=" + path}, zap.NewNop()); err == nil || !strings.Contains(err.Error(), "unset the variable") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
