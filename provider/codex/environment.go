package codex

import (
	"cmp"
	"fmt"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/environ"
	"rig.internal/launcher/provider/internal/intake"
)

const (
	codexKeyVariable    = "CODEX_API_KEY"
	openAIKeyVariable   = "OPENAI_API_KEY"
	accessTokenVariable = "CODEX_ACCESS_TOKEN"
	deviceAuthVariable  = "CODEX_DEVICE_AUTH"
	homeVariable        = "CODEX_HOME"

	configFile      = "config.toml"
	builtInProvider = "openai"
)

var credentialVariables = []string{openAIKeyVariable, codexKeyVariable, accessTokenVariable}

// withheld names the variables that would sign Codex in as a workload, behind
// authMode's back, or run its tools on another machine.
func withheld(name string) bool {
	return name == "OPENAI_FEDERATION_RULE_ID" ||
		strings.HasPrefix(name, "OPENAI_IDENTITY_TOKEN_") ||
		strings.HasPrefix(name, "CODEX_EXEC_SERVER_")
}

func guarded(name string) bool {
	// HOME says where the login and config.toml are, unless CODEX_HOME does.
	return name == "HOME" || strings.HasPrefix(name, "CODEX_") || strings.HasPrefix(name, "OPENAI_")
}

// host is what a request finds on this machine before Codex starts.
type host struct {
	env      *environ.Env
	home     string // CODEX_HOME
	authMode provider.AuthMode
	// modelProvider names a provider that takes no OpenAI credential, if one is chosen.
	modelProvider string
	baseURL       string // where requests go, if the settings say
	keyring       bool   // the login may be in the system's keyring rather than a file
}

func inspect(request provider.Request) host {
	env := environ.For(request, withheld)
	h := host{env: env, home: codexHome(env, request.Workdir), authMode: cmp.Or(request.Settings.AuthMode, provider.AuthAuto)}
	if flag := env.Get(deviceAuthVariable); h.authMode == provider.AuthAuto && (flag == "1" || strings.EqualFold(flag, "true")) {
		h.authMode = provider.AuthDevice
	}

	config := readUserConfig(h.home)
	h.keyring = config.CredentialStore == "keyring" || config.CredentialStore == "auto"
	chosen, layers := config.ModelProvider, []userConfig{config}
	for _, o := range parseOptions(request.Settings.ExtraArgs) {
		if o.choosesProvider() {
			chosen = cmp.Or(o.configValue(), "oss")
		}
		layers = append(layers, o.asConfig())
	}
	chosen = cmp.Or(chosen, builtInProvider)
	for _, layer := range layers {
		h.baseURL = cmp.Or(layer.addressOf(chosen), h.baseURL)
	}
	if chosen != builtInProvider && !config.ModelProviders[chosen].RequiresOpenAIAuth {
		h.modelProvider = chosen
	}
	return h
}

func codexHome(env *environ.Env, workdir string) string {
	home := env.Get(homeVariable)
	switch {
	case filepath.IsAbs(home):
		return home
	case home != "":
		return filepath.Join(workdir, home)
	}
	userHome := env.Get("HOME")
	if userHome == "" {
		if account, err := user.Current(); err == nil {
			userHome = account.HomeDir
		}
	}
	return filepath.Join(userHome, ".codex")
}

// userConfig is the part of config.toml that decides which credential is spent, where, and on what.
type userConfig struct {
	ModelProvider  string `toml:"model_provider"`
	ModelProviders map[string]struct {
		RequiresOpenAIAuth bool   `toml:"requires_openai_auth"`
		BaseURL            string `toml:"base_url"`
	} `toml:"model_providers"`
	CredentialStore string         `toml:"cli_auth_credentials_store"`
	BaseURL         string         `toml:"openai_base_url"`
	Features        map[string]any `toml:"features"`
}

func (c userConfig) addressOf(modelProvider string) string {
	if modelProvider == builtInProvider {
		return c.BaseURL
	}
	return c.ModelProviders[modelProvider].BaseURL
}

// asConfig is what a -c option sets. Codex takes a value that is no TOML as a string.
func (o option) asConfig() (config userConfig) {
	if o.name == configFlag && toml.Unmarshal([]byte(o.value), &config) != nil {
		_ = toml.Unmarshal(fmt.Appendf(nil, "%s=%q", o.configKey(), o.configValue()), &config)
	}
	return config
}

func readUserConfig(home string) userConfig {
	var config userConfig
	if data, err := intake.ReadFile(filepath.Join(home, configFile)); err == nil {
		_ = toml.Unmarshal(data, &config) // Codex reports a broken file better
	}
	return config
}

// toolVariables lists the environment's names, less the model's credentials.
func toolVariables(env *environ.Env) []string {
	var names []string
	for _, entry := range env.List() {
		if name, _, _ := strings.Cut(entry, "="); name != "" && !slices.Contains(credentialVariables, name) {
			names = append(names, name)
		}
	}
	return names
}
