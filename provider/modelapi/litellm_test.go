package modelapi

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// The streams are those of LiteLLM 1.82.6.
func TestAnEndThatLiteLLMMadeUpIsNoReply(t *testing.T) {
	t.Parallel()
	const (
		words      = `{"choices":[{"delta":{"content":"The first half of a rep"}}]}`
		toolCall   = `{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"rm","arguments":"{\"path\":\"/a/long/"}}]}}]}`
		noCounts   = `{"choices":[{"delta":{}}]}`
		estimate   = `{"choices":[{"delta":{}}],"usage":{"prompt_tokens":9,"completion_tokens":5,"completion_tokens_details":{"reasoning_tokens":0}}}`
		bare       = `{"choices":[{"delta":{}}],"usage":{"prompt_tokens":9,"completion_tokens":5}}`
		counts     = `{"choices":[{"delta":{}}],"usage":{"prompt_tokens":9,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":0}}}`
		fromOpenAI = "Llm_provider-Openai-Version"
	)
	opening := strings.Replace(counts, `"completion_tokens":5`, `"completion_tokens":1`, 1)
	ended := func(first, last string) string { return events(first, finishChunk, last, "[DONE]") }
	direct, relayed, relayedFromOpenAI := []string{}, []string{"X-Litellm-Version"}, []string{"X-Litellm-Version", fromOpenAI}
	none, start, whole := pricing.Tokens{}, pricing.Tokens{Input: 9, Output: 1}, pricing.Tokens{Input: 9, Output: 5}
	broken := causes{usage.BrokenResponse}
	for name, test := range map[string]struct {
		headers  []string
		stream   string
		reason   provider.Reason
		tokens   pricing.Tokens
		causes   causes
		doubtful bool
	}{
		"a whole answer":                {relayedFromOpenAI, ended(words, counts), "", whole, nil, false},
		"a reply of one token":          {relayed, ended(wordsChunk, opening), "", start, nil, false},
		"an estimate for OpenAI":        {relayedFromOpenAI, ended(words, estimate), provider.Network, none, broken, false},
		"an estimate, or vLLM's counts": {relayed, ended(words, estimate), "", whole, causes{usage.NoUsage}, true},
		"an estimate with no details":   {relayed, ended(words, bare), "", whole, causes{usage.NoUsage}, true},
		"no details, for OpenAI":        {relayedFromOpenAI, ended(words, bare), provider.Network, none, broken, false},
		"such counts with no gateway":   {direct, ended(words, estimate), "", whole, nil, false},
		"Anthropic's opening count":     {relayed, ended(words, opening), provider.Network, start, broken, false},
		"the same for a tool call":      {relayed, ended(toolCall, opening), provider.Network, start, broken, false},
		"nothing but an end":            {relayed, events(finishChunk, noCounts, "[DONE]"), provider.Network, none, broken, false},
		"nothing at all":                {relayed, "", provider.Network, none, broken, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, openAISide)
			f.answerWith(func(w http.ResponseWriter, _ string) {
				w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
				for _, header := range test.headers {
					w.Header().Set(header, "1")
				}
				fmt.Fprint(w, test.stream)
			})
			result := f.run(test.reason)
			got := []any{tokensOf(result.Calls), result.InexactCauses, slices.Contains(result.Warnings, mayBeCutOff)}
			if diff := cmp.Diff([]any{test.tokens, test.causes, test.doubtful}, got); diff != "" {
				t.Errorf("tokens, causes, warned (-want +got):\n%s", diff)
			}
		})
	}
}
