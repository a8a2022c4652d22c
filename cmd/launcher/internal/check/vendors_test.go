package check

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
)

// toy is a CLI provider that this module does not know. Like the real ones, it
// looks for its binary before its key.
type toy struct{ provider.Provider }

func (toy) Traits() provider.Traits {
	return provider.Traits{
		Name: "toy", Family: "toy", Vendor: "toyco", ModelPrefixes: []string{"toy-"},
		Keys:                []string{"command", "env", "flavor"},
		CredentialVariables: []string{"TOY_KEY"},
		HomeVariables:       []string{"TOY_HOME"},
	}
}

func (toy) Describe(provider.Request) (provider.Invocation, error) {
	return provider.Invocation{Argv: []string{"toy"}}, nil
}

func (toy) Check(context.Context, provider.Request) provider.Readiness {
	return provider.Readiness{Obstacle: provider.Failf(provider.Unavailable, "toy is not installed")}
}

// toyAPI has no binary. Its Check, which would ask its API, is nil.
type toyAPI struct{ provider.Provider }

func (toyAPI) Traits() provider.Traits {
	return provider.Traits{Name: "toy-api", Vendor: "toyco", CredentialVariables: []string{"TOY_KEY"}}
}

func (toyAPI) Describe(provider.Request) (provider.Invocation, error) {
	return provider.Invocation{}, nil
}

func (toyAPI) Screen(request provider.Request) provider.Readiness {
	if slices.Contains(request.Environ, "TOY_KEY=x") {
		return provider.Readiness{}
	}
	return provider.Readiness{Obstacle: provider.Failf(provider.NoCredential, "no key")}
}

// toyLogin logs in by device code.
type toyLogin struct {
	toy
	provider.Authenticator
}

func (l toyLogin) Traits() provider.Traits {
	traits := l.toy.Traits()
	traits.Name, traits.Keys = "toy-login", []string{"authMode"}
	return traits
}

// toyLocal needs no credential.
type toyLocal struct{ toy }

func (toyLocal) Traits() provider.Traits { return provider.Traits{Name: "toy-local", Vendor: "toyco"} }

func messages(t *testing.T, content string) []string {
	t.Helper()
	options := Options{Paths: []string{write(t, tree{"a.yaml": content})}}
	options.Catalog.Providers = []provider.Provider{toy{}, toyAPI{}, toyLogin{}, toyLocal{}}
	var found []string
	for _, finding := range run(t, options).Findings {
		found = append(found, finding.Message)
	}
	return found
}

func TestEachProviderGetsItsOwnAdvice(t *testing.T) {
	t.Parallel()
	hop := func(name string, keys ...string) string {
		return "{provider: " + name + ", model: toy-1, billing: self-hosted, " + strings.Join(keys, ", ") + "}"
	}
	for name, test := range map[string]struct{ content, want string }{
		"a toy with no key":           {release("a", hop("toy")), "hop toy has no credential: no key is given; add TOY_KEY to extraEnv"},
		"a toy with its key":          {release("a", hop("toy"), env("TOY_KEY", "x")), ""},
		"a toy API, no key":           {release("a", hop("toy-api")), "hop toy-api has no credential: no key is given; add TOY_KEY to extraEnv"},
		"a toy API, its key":          {release("a", hop("toy-api"), env("TOY_KEY", "x")), ""},
		"a toy that is free":          {release("a", hop("toy-local")), ""},
		"a toy with its home":         {release("a", hop("toy-login"), env("TOY_HOME", "/data")), ""},
		"a toy's own key":             {release("a", hop("toy", "flavor: mint"), env("TOY_KEY", "x")), ""},
		"a toy's own key, in its hop": {release("a", hop("toy", "providers: {toy: {flavor: mint}}"), env("TOY_KEY", "x")), ""},
		"a toy's own key, on another": {release("a", hop("toy-local", "flavor: mint")), "llm.flavor: no hop of this chain uses it; remove it"},
		"a toy and another vendor's login": {
			release("a", hop("toy-login"), env("CODEX_DEVICE_AUTH", "true"), "codexHomePersistence: {enabled: true}"),
			"hop toy-login has no credential: the pod gets no login; run `launcher login` in the pod and point TOY_HOME at a volume, " +
				"or add TOY_KEY to extraEnv and set authMode to api-key",
		},
		"Codex with no login": {
			release("a", codex),
			"hop codex-cli has no credential: the pod gets no login; set CODEX_DEVICE_AUTH to true in extraEnv and enable codexHomePersistence, " +
				"or add OPENAI_API_KEY to extraEnv and set authMode to api-key",
		},
		"Codex with no key": {
			release("a", "{provider: codex-cli, model: gpt-6.1-sol, authMode: api-key}"),
			"hop codex-cli has no credential, unless the Secret has the optional openai-api-key: " +
				"authMode is api-key, but no key is given; add OPENAI_API_KEY to extraEnv",
		},
		"Claude with no token": {
			release("a", claude, env("CLAUDE_CODE_OAUTH_TOKEN", "")),
			"hop claude-cli has no credential: CLAUDE_CODE_OAUTH_TOKEN is emptied; leave it to the chart, " +
				"or add ANTHROPIC_API_KEY to extraEnv and set authMode to api-key",
		},
		"an API's named key": {
			release("a", "{provider: anthropic, model: claude-opus-5-5, apiKeyEnv: MY_KEY}"),
			"hop anthropic has no credential: no key is given; add MY_KEY to extraEnv",
		},
	} {
		if diff := cmp.Diff(test.want, strings.Join(messages(t, test.content), "\n")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTheCodeNamesNoVendor(t *testing.T) {
	t.Parallel()
	vendor := regexp.MustCompile(`(?i)claude|codex|anthropic|openai|gpt|\bsol\b`)
	files, _ := filepath.Glob("*.go")
	files = slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	if len(files) == 0 {
		t.Fatal("found no source")
	}
	for _, name := range files {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if found := vendor.Find(source); found != nil {
			t.Errorf("%s names %s; let the provider declare the fact in its Traits", name, found)
		}
	}
}

func TestValuesAreMaskedAndWordingIsNot(t *testing.T) {
	t.Parallel()
	const secret = "sk-abcdefgh12345678"
	const opus = "llm:\n  provider: claude-cli\n  model: claude-opus-5-5\n"
	for content, want := range map[string]string{
		opus + "  apiKey: x":                                          "llm.apiKey: unknown key",
		opus + "  env: {MY_TOKEN: [a]}":                               "llm.env.MY_TOKEN: is a list",
		opus + "  effort: " + secret:                                  "[redacted]",
		opus + "  " + secret + ": x":                                  "llm.[redacted]: unknown key",
		opus + "  profiles: {" + secret + ": {model: claude-opus-9}}": "with profile [redacted], ",
		opus + "  providers: {" + secret + ": {provider: anthropic}}": "hop [redacted] is in the chain",
		"llm: {provider: openai-api, model: " + secret + "}":          "[redacted] has no price",
	} {
		if got := strings.Join(messages(t, content), "\n"); !strings.Contains(got, want) || strings.Contains(got, secret) {
			t.Errorf("%s\ngives %q, want %q and no secret", content, got, want)
		}
	}
}
