package run_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/internal/brief"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/run"
)

// unmarked is a finding with no word that marks it as one.
const unmarked = "Tax tables load lazily in region.go"

// longSession has 300 turns of words and a tool call with 1.5 KB of output, and facts planted among them.
func longSession() (steps []provider.Step, facts []string) {
	fact := func(text string) string {
		facts = append(facts, text)
		return text
	}
	for turn := 1; turn <= 300; turn++ {
		words := fmt.Sprintf("Next I will read part %d of the cart package, to see how its totals reach the checkout page and the invoice.", turn)
		tool, input, output, failed := "Bash", fmt.Sprintf("sed -n 1,40p cart/part%d.go", turn), strings.Repeat("func total(items []Item) Money {\n", 45), false
		switch turn {
		case 5:
			words = "I have decided to " + fact("keep prices in whole cents") + ", because floats drift."
		case 20:
			steps = append(steps, provider.Step{Kind: provider.PromptStep, Words: fact("Leave the public API alone")})
		case 40:
			input = fact("git push origin fix-cart")
		case 60:
			words = fact(unmarked) + "."
		case 90:
			tool, input = "Edit", fact("cart/rounding.go")
		case 120:
			input = fact("gh pr create --title 'Fix the cart'")
		case 150:
			steps = append(steps, provider.Step{Kind: provider.CompactionStep, Words: fact("So far the discount path is done")})
		case 200:
			input, output, failed = "make lint", fact("unused variable subtotal"), true
		case 299:
			input, output, failed = "go test ./cart", output+fact("TestDiscount: got 90, want 91"), true
		case 300:
			words = fact("The last cent is lost in applyDiscount")
		}
		steps = append(steps, provider.Step{Kind: provider.CallStep, Words: words},
			provider.Step{Kind: provider.ToolStep, Tool: provider.ToolCall{Name: tool, Input: input}, Output: output, Failed: failed})
	}
	return steps, facts
}

// handOver returns what the second hop is told after the task, once the first has taken these steps and met its quota.
func (b *bench) handOver(steps []provider.Step) string {
	b.first = func(_ context.Context, request provider.Request) provider.Result {
		observer, _ := request.Observer.(provider.StepObserver)
		for i, step := range steps {
			step.ID, step.Start = strconv.Itoa(i+1), time.Now()
			observer.Step(step)
			step.End = step.Start
			observer.Step(step)
		}
		return spending(provider.Failf(provider.Quota, "as scripted"))
	}
	b.second = func(_ context.Context, request provider.Request) provider.Result {
		return provider.Result{Text: strings.TrimPrefix(request.Prompt, "The task.")}
	}
	return b.run(run.Request{}).Text
}

// docs/reference/handoff.md gives these shares.
func TestALongSessionKeepsWhatASuccessorNeeds(t *testing.T) {
	steps, facts := longSession()
	lostFrom := func(told string) []string {
		return slices.DeleteFunc(slices.Clone(facts), func(fact string) bool { return strings.Contains(told, fact) })
	}
	for tokens, wantLost := range map[int][]string{2000: {unmarked}, 8000: {unmarked}, 20_000: {}} {
		b := newBench(t)
		b.config.Settings.HandoffTokens = tokens
		told := b.handOver(steps)
		if diff := cmp.Diff(wantLost, lostFrom(told)); diff != "" || brief.Tokens(told) > tokens {
			t.Errorf("a budget of %d gave %d tokens, and lost (-want +got):\n%s", tokens, brief.Tokens(told), diff)
		}
		expectIn(t, told, "Left out for lack of room")
	}

	b := newBench(t)
	b.config.Settings.Handoff = "calls"
	told := b.handOver(steps)
	expectIn(t, told, "(240 earlier calls are not listed)")
	if diff := cmp.Diff(facts, lostFrom(told)); diff != "" {
		t.Errorf("a list of calls lost (-want +got):\n%s", diff)
	}
}
