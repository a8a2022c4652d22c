package modelapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/standin"
)

const (
	verdictSchema = `{"type":"object","properties":{"verdict":{"enum":["PASS","FAIL"]}},"required":["verdict"]}`
	inWords       = "Your final reply must be one JSON value"
)

func TestAMissIsSentBackTwice(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		good, miss := standin.Reply(`{"verdict":"PASS"}`), standin.Reply(`{"verdict":"perhaps"}`)
		for _, test := range []struct {
			steps    []standin.Step
			maxTurns int
			reason   provider.Reason
			sentBack int
		}{
			{[]standin.Step{good}, 1, "", 0},
			{[]standin.Step{miss, use("get_a", "{}"), standin.Reply("Fine."), good}, 0, "", 2},
			{[]standin.Step{miss, miss, miss}, 0, provider.BadReply, 2},
			{[]standin.Step{miss, miss}, 2, provider.MaxTurns, 1},
		} {
			f := newFixture(t, on, append(test.steps, good)...)
			f.request.Settings.ReplySchema, f.request.Settings.MaxTurns = json.RawMessage(verdictSchema), test.maxTurns
			result, requests := f.run(test.reason), f.server.Requests()
			last := requests[len(requests)-1]
			got := []any{result.SentBack, len(last.UserTexts) - 1, len(requests), len(result.Calls), result.Inexact}
			if diff := cmp.Diff([]any{test.sentBack, test.sentBack, len(test.steps), len(test.steps), false}, got); diff != "" {
				t.Errorf("%q: sent back, as seen, requests, calls, inexact (-want +got):\n%s", test.reason, diff)
			}
			if test.sentBack > 0 {
				mustContain(t, string(last.Body), `{\"verdict\":\"perhaps\"}`)
				mustContain(t, last.UserTexts[1], "does not match", inWords)
			}
		}
	})
}

func TestASchemaGoesAsAFormatOrElseInWords(t *testing.T) {
	t.Parallel()
	const chatFormat = `"response_format":{"type":"json_schema","json_schema":{"name":"reply","strict":true,`
	const strict = `"schema":{"type":"object","properties":{"verdict":`
	for name, test := range map[string]struct {
		on           side
		schema, want string
		tools        bool
	}{
		"OpenAI":             {openAISide, verdictSchema, chatFormat + strict, true},
		"Anthropic":          {anthropicSide, verdictSchema, `"output_config":{"format":{"type":"json_schema",` + strict, true},
		"vLLM":               {vllmSide, verdictSchema, strict, false},
		"vLLM, with tools":   {vllmSide, verdictSchema, inWords, true},
		"a map on OpenAI":    {openAISide, `{"type":"object","additionalProperties":{"type":"string"}}`, inWords, false},
		"a map on Anthropic": {anthropicSide, `{"type":"object","additionalProperties":{"type":"string"}}`, inWords, false},
	} {
		f := newFixture(t, test.on, standin.Reply(`{"verdict":"PASS"}`))
		f.request.Settings.ReplySchema = json.RawMessage(test.schema)
		if test.tools {
			f.request.Agent.Tools = []provider.HTTPTool{{URL: neverCalled(t), Endpoints: []provider.Endpoint{{Path: "/a"}}}}
		}
		f.run("")
		body := string(f.server.Requests()[0].Body)
		if !strings.Contains(body, test.want) || strings.Contains(body, inWords) == strings.Contains(body, `"json_schema"`) {
			t.Errorf("%s: sent %s", name, body)
		}
	}
}

func TestARefusedFormatIsAskedForInWords(t *testing.T) {
	t.Parallel()
	for complaint, on := range map[string]side{
		"Invalid parameter: 'response_format' of type 'json_schema' is not supported with this model.": openAISide,
		"'claude-sonnet-4-0' does not support output format.":                                          anthropicSide,
		"The compiled grammar is too large.":                                                           anthropicSide,
	} {
		f := newFixture(t, on)
		f.request.Settings.Effort = "high"
		f.request.Settings.ReplySchema = json.RawMessage(`{"type":"object","properties":{"note":{"type":"string"}}}`)
		requests := f.rejectWith(http.StatusBadRequest, ifItHas(`"json_schema"`, complaint))
		result := f.run("")
		warning := "replySchema is asked for in the prompt: " + complaint
		if diff := cmp.Diff([]any{[]string{warning}, "high"}, []any{result.Warnings, result.Effort}); diff != "" {
			t.Error(diff)
		}
		mustContain(t, requests()[1], `Hello.\n\n`+inWords)
	}
}

func (f *fixture) attach(size int64) {
	path := filepath.Join(f.t.TempDir(), "a.png")
	if err := os.WriteFile(path, []byte("PNG"), 0o600); err != nil {
		f.t.Fatal(err)
	}
	if err := os.Truncate(path, size); err != nil {
		f.t.Fatal(err)
	}
	f.request.Images = append(f.request.Images, provider.Image{Path: path, MediaType: "image/png"})
}

func TestImagesGoWithThePrompt(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		f := newFixture(t, on)
		f.request.History = []provider.Message{{Role: "user", Content: "Hi."}, {Role: "assistant", Content: "Hello!"}}
		f.attach(3)
		f.run("")
		block := `{"type":"image_url","image_url":{"url":"data:image/png;base64,UE5H"}}`
		if on == anthropicSide {
			block = `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"UE5H"}}`
		}
		want := parsed(t, `{"role":"user","content":[`+block+`,{"type":"text","text":"Hello."}]}`)
		if diff := cmp.Diff(want, f.body(0)["messages"].([]any)[2]); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAnImageThatCannotBeShownFailsTheHop(t *testing.T) {
	t.Parallel()
	for complaint, status := range map[string]int{
		"messages.0.content.0.image.source.base64: image exceeds 5 MB maximum": 400,
		"Qwen2.5 is not a multimodal model":                                    400,
		"No endpoints found that support image input":                          404,
		"Request exceeds the maximum size":                                     413,
		"image input is not supported - hint: provide the mmproj":              500,
	} {
		f := newFixture(t, openAISide)
		f.request.Settings.MaxRetries = 2
		f.attach(3)
		requests := f.rejectWith(status, ifItHas("", complaint))
		mustContain(t, fmt.Sprint(f.run(provider.Unavailable).Failure, len(requests())), "cannot be shown the images", complaint+" 1")
	}

	f := newFixture(t, anthropicSide)
	f.request.Settings.BaseURL = neverCalled(t)
	f.attach(maxImageBytes + 1)
	mustContain(t, f.run(provider.Unavailable).Failure.Message, "a.png", "48 MiB")
	f.request.Images[0].Path += ".gone"
	mustContain(t, f.run(provider.Unavailable).Failure.Message, "a.png.gone")
}
