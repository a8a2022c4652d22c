// Package modelapi holds the providers that call a model API themselves:
// OpenAI's Chat Completions, which vLLM and most gateways also speak, and
// Anthropic's Messages. Both run one tool loop over the character's HTTP tools
// and MCP servers. They keep no session: earlier messages come as history.
package modelapi

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
	"rig.internal/launcher/provider/internal/models"
)

const defaultMaxTurns = 25

// OpenAI returns the provider "openai-api".
func OpenAI() provider.Provider { return chatCompletions() }

// Anthropic returns the provider "anthropic", also named "anthropic-sdk".
func Anthropic() provider.Provider { return messages() }

var _ provider.Screener = (*api)(nil)

// api is all that differs between the two providers.
type api struct {
	name, vendor string
	aliases      []string
	efforts      []string
	maxTokens    int // the default; 0 leaves it to the server
	maxTools     int // that the vendor takes in one request; 0 is any number

	baseURL         string // the vendor's own
	vendorDomain    string
	baseURLVariable string
	keyVariables    []string // the first that is set is used

	// endpoint turns the path of a base URL into the path to post to.
	endpoint func(basePath string) string
	headers  func(credential) http.Header
	// takesTemperature says whether a model of the price table accepts one.
	takesTemperature func(model pricing.Model, effort string) bool
	open             func(provider.Request, []image) conversation
	strictSchema     func(*replyschema.Schema) (schema json.RawMessage, ok bool)
	stream           streamFormat
}

func (a *api) Traits() provider.Traits {
	return provider.Traits{
		Name:     a.name,
		Aliases:  a.aliases,
		Family:   a.name,
		Vendor:   a.vendor,
		Defaults: provider.Settings{MaxTurns: defaultMaxTurns},
		// readOnly asks for nothing, as there is no built-in tool that could write.
		Keys:    []string{"temperature", "maxTokens", "baseUrl", "apiKeyEnv", "env", "replySchema", "readOnly"},
		Images:  true,
		Efforts: a.efforts,

		ModelPrefixes:       models.Prefixes(a.vendor),
		CredentialVariables: slices.Clone(a.keyVariables),

		Routed: func(settings provider.Settings) bool {
			return settings.BaseURL != "" || settings.Env[a.baseURLVariable] != nil
		},
		Guarded: func(variable string) bool {
			return variable == a.baseURLVariable || slices.Contains(a.keyVariables, variable)
		},
	}
}

func (a *api) Describe(request provider.Request) (provider.Invocation, error) {
	request = defaults.Fill(request)
	to, err := a.resolve(request)
	if err != nil {
		return provider.Invocation{}, err
	}
	tools, err := httpTools(request.Agent.Tools)
	if err != nil {
		return provider.Invocation{}, err
	}
	schema, err := schemaOf(request.Settings)
	if err != nil {
		return provider.Invocation{}, err
	}
	fields, _ := a.parametersFor(request, to)
	details := map[string]string{
		"url":        to.address(),
		"credential": to.credential.variable,
		"billing":    string(to.billing(request, payerEvidence{})),
		"effort":     fields.effort,
		"maxTurns":   strconv.Itoa(request.Settings.MaxTurns),
		"maxRetries": strconv.Itoa(request.Settings.MaxRetries),
		"tools":      strings.Join(newToolbox(tools).names(), ", "),
		"mcpServers": strings.Join(slices.Sorted(maps.Keys(request.Agent.MCPServers)), ", "),
	}
	if fields.temperature != nil {
		details["temperature"] = strconv.FormatFloat(*fields.temperature, 'g', -1, 64)
	}
	if a.formatFor(schema, request, to) != nil {
		details["replySchema"] = "as structured output"
	} else if schema != nil {
		details["replySchema"] = "in the prompt"
	}
	if fields.thinking {
		details["thinking"] = adaptiveThinking
	}
	if fields.maxTokens > 0 {
		details["maxTokens"] = strconv.Itoa(fields.maxTokens)
	}
	maps.DeleteFunc(details, func(_, value string) bool { return value == "" })
	return provider.Invocation{Details: details}, nil
}

// Check has nothing to add to Screen: an API is not asked before it is used.
func (a *api) Check(_ context.Context, request provider.Request) provider.Readiness {
	return a.Screen(request)
}

func (a *api) Screen(request provider.Request) provider.Readiness {
	request = defaults.Fill(request)
	to, err := a.resolve(request)
	if err != nil {
		return provider.Readiness{Obstacle: provider.Failf(provider.Unavailable, "%v", err)}
	}
	_, leftOut := a.parametersFor(request, to)
	readiness := provider.Readiness{
		Obstacle: to.missingCredential(),
		Billing:  to.billing(request, payerEvidence{}),
		Route:    to.route(),
		Account:  provider.AccountID(a.vendor, to.account(request)),
		Notes:    leftOut,
	}
	readiness.AccountIsLocal = to.credential.secret == ""
	if to.credential.isSubscription() && to.atVendor {
		readiness.Cautions = append(readiness.Cautions, to.subscriptionAdvice())
	}
	switch {
	case to.credential.secret != "":
		readiness.Credential = to.credential.variable
	case readiness.Obstacle == nil:
		readiness.Notes = append(readiness.Notes, "no key is sent to "+to.url.Host)
	}
	return readiness
}

func (a *api) Run(ctx context.Context, request provider.Request) provider.Result {
	request = defaults.Fill(request)
	to, err := a.resolve(request)
	if err != nil {
		return provider.Result{Failure: provider.Failf(provider.Unavailable, "%v", err)}
	}
	if failure := to.missingCredential(); failure != nil {
		return provider.Result{Failure: failure}
	}
	return newAttempt(a, request, to).run(ctx)
}
