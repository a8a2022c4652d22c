package modelapi

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/usage"
)

const noReasoning = "none"

// parameters are the fields of a request that a model may reject.
type parameters struct {
	model       string
	effort      string
	temperature *float64
	maxTokens   int

	// completionLimit picks the newer name of the token limit on Chat Completions:
	// OpenAI's models reject the old one, and some other servers ignore the new one.
	completionLimit bool

	uncached bool // the server rejected the cache marker
	// toolsForbidReasoning is set once reasoning was turned off, so that the model takes tools.
	toolsForbidReasoning bool
}

// parametersFor leaves out what the price table shows that the model rejects,
// and says so.
func (a *api) parametersFor(request provider.Request, to target) (fields parameters, leftOut []string) {
	settings := request.Settings
	fields = parameters{
		model:       usage.ModelID(settings.Model),
		effort:      settings.Effort,
		temperature: settings.Temperature,
		maxTokens:   cmp.Or(settings.MaxTokens, a.maxTokens),

		completionLimit: to.atVendor || request.Prices.Vendor(settings.Model) == pricing.OpenAI,
	}
	model, listed := request.Prices.Lookup(fields.model, time.Now())
	if fields.temperature != nil && listed && model.Vendor == a.vendor && !a.takesTemperature(model, fields.effort) {
		fields.temperature = nil
		leftOut = append(leftOut, fmt.Sprintf("temperature is not sent: %s rejects it", fields.model))
	}
	return fields, leftOut
}

// dropRejectedField drops or replaces the field that an error names, for the
// models and servers that the table knows too little about. Each field changes
// only once, so the retries end.
func (p *parameters) dropRejectedField(problem *apiError) (warning string, changed bool) {
	if problem.status != http.StatusBadRequest && problem.status != http.StatusUnprocessableEntity {
		return "", false
	}
	text := strings.ToLower(problem.param + " " + problem.message)
	switch {
	case strings.Contains(text, "function tools with reasoning_effort"):
		if p.toolsForbidReasoning || p.effort == noReasoning {
			return "", false
		}
		p.effort, p.toolsForbidReasoning = noReasoning, true
		return fmt.Sprintf("effort is %q: on Chat Completions, %s takes tools only without reasoning", noReasoning, p.model), true
	case p.temperature != nil && strings.Contains(text, "temperature"):
		p.temperature = nil
		return "temperature is not sent: " + problem.message, true
	case p.effort != "" && !p.toolsForbidReasoning && match.ContainsAny(text, "effort", "output_config"):
		p.effort = ""
		return "effort is not sent: " + problem.message, true
	case p.maxTokens > 0 && !p.completionLimit && strings.Contains(text, "use 'max_completion_tokens'"):
		p.completionLimit = true
		return "maxTokens is sent as max_completion_tokens: " + problem.message, true
	case !p.uncached && strings.Contains(text, "cache_control"):
		p.uncached = true
		return "the prompt is not cached: " + problem.message, true
	}
	return "", false
}
