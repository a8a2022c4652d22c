package modelapi

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/usage"
)

const (
	noReasoning = "none"
	// leastMaxTokens is as far as a refused limit is lowered. Every model can write that much.
	leastMaxTokens = 4000
)

// parameters are the fields of a request that a model may reject.
type parameters struct {
	model       string
	effort      string
	temperature *float64
	maxTokens   int
	format      []byte // the schema that the API holds the reply to
	thinking    bool

	// completionLimit picks the newer name of the token limit on Chat Completions:
	// OpenAI's models reject the old one, and some other servers ignore the new one.
	completionLimit bool

	uncached   bool // the server rejected the cache marker
	unstreamed bool // it cannot stream, or not with the counts
	// extended says that an answer had members of the server's own, and
	// standardMessages that it does not take them back.
	extended, standardMessages bool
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

		completionLimit: a.servesOwnModel(request, to),
	}
	model, listed := request.Prices.Lookup(fields.model, time.Now())
	fields.thinking = a.vendor == pricing.Anthropic && mustBeToldToThink(model, fields.effort)
	if limit := outputLimits[model.ID]; limit > 0 && fields.maxTokens > limit {
		fields.maxTokens = limit
		if settings.MaxTokens > 0 {
			leftOut = append(leftOut, fmt.Sprintf("maxTokens is %d: %s can write no more", limit, fields.model))
		}
	}
	if fields.temperature != nil && listed && model.Vendor == a.vendor && !a.takesTemperature(model, fields.effort) {
		fields.temperature = nil
		leftOut = append(leftOut, fmt.Sprintf("temperature is not sent: %s rejects it", fields.model))
	}
	return fields, leftOut
}

// servesOwnModel says that the vendor's own rules apply, also behind a gateway.
func (a *api) servesOwnModel(request provider.Request, to target) bool {
	return to.atVendor || request.Prices.Vendor(request.Settings.Model) == a.vendor
}

// dropRejectedField drops or replaces the field that an error names, for the
// models and servers that the table knows too little about. Each field changes
// only once, so the retries end.
func (p *parameters) dropRejectedField(problem *apiError) (warning string, changed bool) {
	text := problem.complaint()
	switch {
	case strings.Contains(text, "function tools with reasoning_effort"):
		if p.toolsForbidReasoning || p.effort == noReasoning {
			return "", false
		}
		p.effort, p.toolsForbidReasoning = noReasoning, true
		return fmt.Sprintf("effort is %q: on Chat Completions, %s takes tools only without reasoning", noReasoning, p.model), true
	case p.extended && !p.standardMessages && strings.Contains(text, "messages") && match.ContainsAny(text, unknownFieldWords...):
		p.standardMessages = true
		return "the model's reasoning is not sent back to it: " + problem.message, true
	case p.temperature != nil && strings.Contains(text, "temperature"):
		p.temperature = nil
		return "temperature is not sent: " + problem.message, true
	case p.thinking && strings.Contains(text, "thinking") && !strings.Contains(text, "block"):
		p.thinking = false
		return "thinking is not asked for: " + problem.message, true
	case p.effort != "" && !p.toolsForbidReasoning && match.ContainsAny(text, "effort", "output_config"):
		p.effort = ""
		return "effort is not sent: " + problem.message, true
	case p.maxTokens > 0 && !p.completionLimit && strings.Contains(text, "use 'max_completion_tokens'"):
		p.completionLimit = true
		return "maxTokens is sent as max_completion_tokens: " + problem.message, true
	case !p.uncached && strings.Contains(text, "cache_control"):
		p.uncached = true
		return "the prompt is not cached: " + problem.message, true
	// To stream without stream_options would lose the counts.
	case !p.unstreamed && streamWord().MatchString(text):
		p.unstreamed = true
		return "answers are not streamed, so idleStallMs limits a whole model call: " + problem.message, true
	}
	return "", false
}

// streamWord does not match "upstream".
var streamWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(stream(ing|_options)?|include_usage)\b`) })

var unknownFieldWords = []string{"unsupported", "not supported", "not permitted", "not allowed", "unknown", "unrecognized", "unexpected"}

// lowerMaxTokens halves a limit that is over the model's own, or over what the
// prompt leaves of the context. Each server words the right number in its own way.
func (p *parameters) lowerMaxTokens(problem *apiError) bool {
	names := []string{"max_tokens", "max_completion_tokens", "maxtokens", "max tokens", "maximum tokens", strconv.Itoa(p.maxTokens)}
	if !match.ContainsAny(problem.complaint(), names...) || p.maxTokens/2 < leastMaxTokens {
		return false
	}
	p.maxTokens /= 2
	return true
}
