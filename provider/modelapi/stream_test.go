package modelapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

const (
	messageStart = `{"type":"message_start","message":{"type":"message","model":"claude-opus-5-5","content":[],"usage":{"input_tokens":9,"output_tokens":1}}}`
	textStart    = `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`
	textDelta    = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hi."}}`
	messageDelta = `{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":0,"output_tokens":5}}`
	messageStop  = `{"type":"message_stop"}`

	wordsChunk  = `{"choices":[{"delta":{"content":"Hi."}}]}`
	finishChunk = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	usageChunk  = `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":5}}`
	// soFarChunk has the running counts that vLLM and Gemini can put in every chunk.
	soFarChunk = `{"choices":[{"delta":{"content":"Hi."}}],"usage":{"prompt_tokens":9,"completion_tokens":1}}`
)

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

// chunks is a whole Chat Completions stream with these deltas.
func chunks(deltas ...string) string {
	var data []string
	for _, delta := range deltas {
		data = append(data, `{"choices":[{"delta":`+delta+`}]}`)
	}
	return events(append(data, finishChunk, usageChunk, "[DONE]")...)
}

// answerInTurn has a server send these bodies, and returns those of the requests so far.
func (f *fixture) answerInTurn(bodies ...string) (requests func() []string) {
	var mu sync.Mutex
	var got []string
	f.answerWith(func(w http.ResponseWriter, request string) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprint(w, bodies[min(len(got), len(bodies)-1)])
		got = append(got, request)
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return got
	}
}

func parsed(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return value
}

// sentBack is the model's first message, in a later request.
func sentBack(t *testing.T, request string) any {
	t.Helper()
	return parsed(t, request).(map[string]any)["messages"].([]any)[1]
}

func TestHowAStreamEnds(t *testing.T) {
	t.Parallel()
	whole, start := pricing.Tokens{Input: 9, Output: 5}, pricing.Tokens{Input: 9, Output: 1}
	broken, uncounted := causes{usage.BrokenResponse}, causes{usage.NoUsage}
	const (
		ping, novel = `{"type":"ping"}`, `{"type":"new"}`
		limited     = `{"error":{"code":429,"message":"busy"}}`
		overloaded  = `{"type":"error","error":{"type":"overloaded_error"}}`
		errorChunk  = `{"choices":[{"delta":{},"finish_reason":"error"}]}`
		twoLines    = "data:{\"choices\":\ndata:[{\"delta\":{\"content\":\"Hi.\"}}]}\n\n"
	)
	for name, test := range map[string]struct {
		on     side
		stream string
		reason provider.Reason
		tokens pricing.Tokens
		causes causes
	}{
		"whole":                     {anthropicSide, events(messageStart, ping, textStart, textDelta, novel, messageDelta, messageStop), "", whole, nil},
		"with no message_stop":      {anthropicSide, events(messageStart, textStart, textDelta, messageDelta), "", whole, nil},
		"with no final counts":      {anthropicSide, events(messageStart, textStart, textDelta, messageStop), "", start, uncounted},
		"closed early":              {anthropicSide, events(messageStart, textStart, textDelta), provider.Network, start, broken},
		"overloaded":                {anthropicSide, events(messageStart, overloaded), provider.Overloaded, start, broken},
		"a delta of no block":       {anthropicSide, events(messageStart, textDelta, messageDelta), provider.Overloaded, start, broken},
		"with no [DONE]":            {openAISide, events(wordsChunk, finishChunk, usageChunk), "", whole, nil},
		"with no last blank line":   {openAISide, strings.TrimSpace(events(wordsChunk, finishChunk, usageChunk)), "", whole, nil},
		"with comments and CRLF":    {openAISide, "\ufeff\r\n: wait\r\n\r\n" + strings.ReplaceAll(chunks(`{"content":"Hi."}`), "\n", "\r\n"), "", whole, nil},
		"with data over two lines":  {openAISide, twoLines + events(finishChunk, usageChunk), "", whole, nil},
		"with running counts":       {openAISide, events(soFarChunk, finishChunk, usageChunk, "[DONE]"), "", whole, nil},
		"with only early counts":    {openAISide, events(strings.Replace(soFarChunk, "Hi.", "", 1), wordsChunk, finishChunk, "[DONE]"), "", start, uncounted},
		"cut before the counts":     {openAISide, events(wordsChunk, finishChunk) + `data: {"choi`, "", pricing.Tokens{}, uncounted},
		"cut with running counts":   {openAISide, events(soFarChunk), provider.Network, start, broken},
		"with a torn event":         {openAISide, events(wordsChunk, `{"choi`, finishChunk, usageChunk), provider.Network, pricing.Tokens{}, broken},
		"of keep-alives alone":      {openAISide, ": wait\n\n", provider.Network, pricing.Tokens{}, broken},
		"turned away at once":       {openAISide, events(limited), provider.RateLimit, pricing.Tokens{}, nil},
		"limited after some words":  {openAISide, events(wordsChunk, limited, "[DONE]"), provider.RateLimit, pricing.Tokens{}, broken},
		"an error after its counts": {openAISide, events(soFarChunk, limited), provider.RateLimit, start, broken},
		"in an error event":         {openAISide, events(wordsChunk) + "event: error\ndata: lost\n\n", provider.Overloaded, pricing.Tokens{}, broken},
		"finish_reason error":       {openAISide, events(wordsChunk, errorChunk, usageChunk), provider.Overloaded, whole, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.on)
			f.answerInTurn(test.stream)
			result, text := f.run(test.reason), map[bool]string{true: "Hi."}[test.reason == ""]
			if diff := cmp.Diff([]any{text, test.tokens, test.causes}, []any{result.Text, tokensOf(result.Calls), result.InexactCauses}); diff != "" {
				t.Errorf("text, tokens, causes (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAStreamThatIsStoppedKeepsItsUsageAlsoIfTheLauncherDies(t *testing.T) {
	t.Parallel()
	f := newFixture(t, anthropicSide, standin.Step{Text: "Half", MidHold: make(chan struct{}), Tokens: &pricing.Tokens{Input: 900, Output: 50}})
	ctx, cancel := context.WithCancelCause(t.Context())
	var recovered provider.Result
	f.request.Observer = onCheckpoint{f.seen, func(saved json.RawMessage) {
		if last := f.api.Recover(saved); len(last.Calls) > 0 && ctx.Err() == nil {
			recovered = last
			cancel(provider.Failf(provider.Timeout, "late"))
		}
	}}
	for _, result := range []provider.Result{f.runIn(ctx, provider.Timeout), recovered} {
		want := []any{pricing.Tokens{Input: 900, Output: 1}, causes{usage.StoppedInCall}}
		if diff := cmp.Diff(want, []any{tokensOf(result.Calls), result.InexactCauses}); diff != "" {
			t.Error(diff)
		}
	}
}

type onCheckpoint struct {
	*recorder
	saved func(json.RawMessage)
}

func (o onCheckpoint) Checkpoint(_ string, saved json.RawMessage) { o.saved(saved) }

type onAlive struct {
	*recorder
	heard chan<- bool
}

func (o onAlive) Alive(busy bool) {
	select {
	case o.heard <- busy:
	default:
	}
}

func TestTheRunHearsOfAStreamAsItArrives(t *testing.T) {
	t.Parallel()
	f, heard := newFixture(t, anthropicSide), make(chan bool, 100)
	f.request.Observer = onAlive{f.seen, heard}
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	f.answerWith(func(w http.ResponseWriter, _ string) {
		for _, event := range []string{messageStart, textStart, `{"type":"ping"}`, textDelta, `{"type":"ping"}`, messageDelta} {
			for len(heard) > 0 {
				<-heard
			}
			fmt.Fprint(w, events(event))
			_ = http.NewResponseController(w).Flush()
			select {
			case busy := <-heard:
				if busy {
					t.Errorf("after %s, silence would not be idleness", event)
				}
			case <-ctx.Done():
			}
		}
	})
	f.runIn(ctx, "")
}

func TestKeepAlivesAreSignsOfLifeButNotForEver(t *testing.T) {
	t.Parallel()
	const pings, words = ": wait\n\nevent: ping\ndata: {\"type\":\"ping\"}\n\n", "data: " + wordsChunk + "\n\n"
	for _, test := range []struct {
		since time.Duration
		body  string
		signs int // one for each byte
	}{
		{0, pings, len(pings)},
		{0, "\n\n\n", 3},
		{maxKeepAlive, pings, 0},
		{maxKeepAlive, words + pings, len(pings)},
	} {
		signs := 0
		live := &pulse{body: iotest.OneByteReader(strings.NewReader(test.body)), alive: func() { signs++ }, news: time.Now().Add(-test.since)}
		_ = new(exchange).receive(live, openAISide.api.stream, nil)
		if signs != test.signs {
			t.Errorf("%q, %s after the last news: %d signs of life, want %d", test.body, test.since, signs, test.signs)
		}
	}
}

func TestAnEndlessStreamIsCutShort(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 1<<20)
	for _, piece := range []string{
		events(`{"choices":[{"delta":{"content":"` + long + `"}}]}`),
		events(`{"choices":[{"delta":{"list":[` + strings.Repeat("0,", 1<<16) + `0]}}]}`),
		"data: " + long + "\n",
		"data: " + long,
	} {
		f := newFixture(t, openAISide)
		f.answerWith(func(w http.ResponseWriter, _ string) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, piece)
			}
		})
		mustContain(t, f.run(provider.Crashed).Failure.Message, "MiB")
	}
}
