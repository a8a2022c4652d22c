package standin

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
)

// ask sends a request until ctx ends, and returns as much of the response as came.
func ask(ctx context.Context, url string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"model":"asked","stream":true,"stream_options":{"include_usage":true}}`))
	if err != nil {
		return err.Error()
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestTheTallyHasEveryResponseThatBegan(t *testing.T) {
	tokens, never := pricing.Tokens{Input: 1234, Output: 5678}, make(chan struct{})
	for path, vendor := range map[string]Vendor{"/v1/messages": Anthropic, "/v1/responses": OpenAI, "/v1/chat/completions": OpenAI} {
		for name, test := range map[string]struct {
			step Step
			// leavesAt is the point at which the client goes, if it does.
			leavesAt func(Request) bool
			// servedBy is the model in the tally; told says that the client got the final counts.
			servedBy string
			told     bool
		}{
			"whole":                      {servedBy: "asked", told: true},
			"another model":              {step: Step{Model: "other"}, servedBy: "other", told: true},
			"no usage":                   {step: Step{NoUsage: true}, servedBy: "asked"},
			"usage edited out":           {step: Step{Edit: Set("usage", nil)}, servedBy: "asked"},
			"broken off":                 {step: Step{Fault: BreakOff}, servedBy: "asked"},
			"cut late":                   {step: Step{Fault: Cut, Late: true}, servedBy: "asked"},
			"refused":                    {step: Step{Fault: ServerError}},
			"left before the first byte": {step: Step{Hold: never}, leavesAt: func(Request) bool { return true }},
			"left in mid-response":       {step: Step{MidHold: never}, leavesAt: func(request Request) bool { return request.Midway }, servedBy: "asked"},
		} {
			t.Run(path+" "+name, func(t *testing.T) {
				api := NewAPI()
				defer api.Close()
				test.step.Text, test.step.Tokens = "Hello.", &tokens
				api.Script(vendor, test.step)
				ctx, leave := context.WithCancel(t.Context())
				defer leave()
				if test.leavesAt != nil {
					go func() {
						api.AwaitRequest(ctx, test.leavesAt)
						leave()
					}()
				}

				body := ask(ctx, api.URL+path)

				if !api.AwaitDeparture(t.Context()) {
					t.Fatal("the client is still there")
				}
				want := map[string]pricing.Tokens{test.servedBy: tokens}
				delete(want, "")
				if diff := cmp.Diff(want, Tally(api.Requests())); diff != "" {
					t.Errorf("tally (-want +got):\n%s", diff)
				}
				if told := strings.Contains(body, ":5678"); told != test.told {
					t.Errorf("the response has the final counts: %t, want %t:\n%s", told, test.told, body)
				}
			})
		}
	}
}
