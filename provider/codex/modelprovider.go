package codex

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
)

const builtInProvider = "openai"

// modelProvider is the service that Codex's settings send requests to.
type modelProvider struct {
	name    string
	baseURL string // if the settings say
	// takesLogin says that it is sent the OpenAI credential that authMode chooses.
	takesLogin bool
	// keyVariable holds its own key, and headerVariables hold headers for it.
	keyVariable     string
	headerVariables map[string]string
}

func (h host) findModelProvider(options []option) modelProvider {
	name := cmp.Or(h.config.text("model_provider"), builtInProvider)
	if hasFlag(options, "--oss") {
		name = cmp.Or(h.config.text("oss_provider"), "oss")
		for _, o := range options {
			if o.name == "--local-provider" {
				name = o.value
			}
		}
	}
	if name == builtInProvider {
		return modelProvider{name: name, baseURL: h.config.text("openai_base_url"), takesLogin: true}
	}
	setting := func(path ...string) string {
		return h.config.text(append([]string{"model_providers", name}, path...)...)
	}
	p := modelProvider{name: name, baseURL: cmp.Or(setting("base_url"), h.localAddress(name), h.bedrockAddress(name)), keyVariable: setting("env_key")}
	hasOwnKey := p.keyVariable != "" || setting("experimental_bearer_token") != ""
	p.takesLogin = h.config.isOn("model_providers", name, "requires_openai_auth") && !hasOwnKey
	p.headerVariables = map[string]string{}
	for _, header := range h.config.keys("model_providers", name, "env_http_headers") {
		p.headerVariables[header] = setting("env_http_headers", header)
	}
	return p
}

// localAddress is where Codex looks for one of its built-in local providers.
func (h host) localAddress(name string) string {
	port, local := map[string]string{"ollama": "11434", "lmstudio": "1234"}[name]
	if !local {
		return ""
	}
	return cmp.Or(h.env.Get("CODEX_OSS_BASE_URL"), "http://localhost:"+cmp.Or(h.env.Get("CODEX_OSS_PORT"), port))
}

// bedrockAddress is that of one of Codex's built-in Bedrock providers, unless only AWS's own files name the region.
func (h host) bedrockAddress(name string) string {
	address := map[string]string{
		"amazon-bedrock":         "https://bedrock-mantle.%s.api.aws",
		"amazon-bedrock-runtime": "https://bedrock-runtime.%s.amazonaws.com",
	}[name]
	region := cmp.Or(h.config.text("model_providers", name, "aws", "region"), h.env.Get("AWS_REGION"), h.env.Get("AWS_DEFAULT_REGION"))
	if address == "" || region == "" {
		return ""
	}
	return fmt.Sprintf(address, region)
}

// reads says whether Codex reads a variable for this provider.
func (p modelProvider) reads(name string) bool {
	return name == p.keyVariable || slices.Contains(slices.Collect(maps.Values(p.headerVariables)), name)
}

// missingProviderKey reports a key that Codex would miss only once its turn has begun.
func (h host) missingProviderKey() *provider.Failure {
	name := h.provider.keyVariable
	if name == "" || strings.TrimSpace(h.env.Get(name)) != "" || h.dotEnvSets(name) {
		return nil
	}
	return provider.Failf(provider.NoCredential,
		"model provider %s takes its key from %s (its env_key), which this hop does not have; set it, or pass it in the hop's env", h.provider.name, name)
}

// dotEnvSets says whether the .env file that Codex loads from its home has a variable.
func (h host) dotEnvSets(name string) bool {
	data, _ := intake.ReadFile(filepath.Join(h.home, ".env"))
	for line := range strings.Lines(string(data)) {
		key, _, assigns := strings.Cut(line, "=")
		words := strings.Fields(key)
		if assigns && (slices.Equal(words, []string{name}) || slices.Equal(words, []string{"export", name})) {
			return true
		}
	}
	return false
}
