package standin

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

func (a *API) routeMessages(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/messages", a.serveMessages)
}

func (a *API) serveMessages(w http.ResponseWriter, r *http.Request) {
	var body messagesBody
	var malformed error
	parse := func(raw []byte) Request {
		malformed = json.Unmarshal(raw, &body)
		body.Stream = body.Stream && !r.URL.Query().Has(Unstreamed)
		return body.request(r.Header)
	}
	a.serve(w, r, parse, func(e exchange) {
		if malformed != nil {
			messagesError{http.StatusBadRequest, "invalid_request_error", malformed.Error()}.write(w)
			return
		}
		answerMessages(e, body)
	})
}

func answerMessages(e exchange, body messagesBody) {
	// Only a request that holds earlier turns can have them refused.
	if e.step.Fault == RejectHistory && !body.hasHistory() {
		e.step = Reply(cmp.Or(e.step.Text, "Done."))
	}
	setMessagesLimits(e.w.Header(), e.step)
	if failure, fails := messagesFault(e.step.Fault, body.Model); fails {
		failure.write(e.w)
		return
	}
	if e.step.FillContext {
		e.tokens.Input = fullMessagesContext
	}
	if !e.step.NoID {
		e.w.Header().Set("Request-Id", "req_"+cmp.Or(e.step.ID, rand.Text()))
	}
	message := e.finish(messagesReply(e))
	if body.Stream {
		e.stream(messagesStream(message))
	} else {
		e.write(message)
	}
}

// fullMessagesContext is past the point where Claude Code compacts a window of a million tokens.
const fullMessagesContext = 990_000

// messagesBody is what the stand-in reads of a Messages request.
type messagesBody struct {
	Model     string
	Stream    bool
	Speed     string
	MaxTokens int `json:"max_tokens"`
	System    messagesTexts
	Messages  []messagesTurn
	Tools     []struct{ Name string }
	Output    struct{ Effort string } `json:"output_config"`
}

type messagesTurn struct {
	Role    string
	Content messagesTexts
}

// messagesTexts is the text of a content field: a string, or a list of blocks.
type messagesTexts []string

func (t *messagesTexts) UnmarshalJSON(raw []byte) error {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		*t = messagesTexts{text}
		return nil
	}
	var blocks []struct{ Type, Text string }
	err := json.Unmarshal(raw, &blocks)
	for _, block := range blocks {
		if block.Type == "text" {
			*t = append(*t, block.Text)
		}
	}
	return err
}

func (b messagesBody) request(header http.Header) Request {
	request := Request{
		Vendor:     Anthropic,
		Role:       b.role(header),
		Model:      b.Model,
		Effort:     b.Output.Effort,
		Tools:      b.toolNames(),
		Fast:       b.Speed == "fast",
		Credential: cmp.Or(header.Get("X-Api-Key"), strings.TrimPrefix(header.Get("Authorization"), "Bearer ")),
	}
	system := slices.Clone(b.System)
	for _, turn := range b.Messages {
		switch turn.Role {
		case "user":
			request.UserTexts = append(request.UserTexts, turn.Content...)
		case "system":
			system = append(system, turn.Content...)
		}
	}
	request.System = strings.Join(system, "\n")
	return request
}

func (b messagesBody) toolNames() []string {
	var names []string
	for _, tool := range b.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func (b messagesBody) role(header http.Header) Role {
	switch {
	case !strings.HasPrefix(header.Get("User-Agent"), "claude-cli/"):
		return Main
	case strings.Contains(b.lastUserText(), "Respond with TEXT ONLY"):
		return Compaction
	case slices.Equal(b.toolNames(), []string{"web_search"}), strings.Contains(b.lastUserText(), "[SUGGESTION MODE"):
		return Side
	case header.Get("X-Claude-Code-Agent-Id") != "":
		return Sub
	case len(b.Tools) == 0 || b.MaxTokens == 1:
		return Side
	}
	return Main
}

func (b messagesBody) lastUserText() string {
	for _, turn := range slices.Backward(b.Messages) {
		if turn.Role == "user" {
			return strings.Join(turn.Content, "\n")
		}
	}
	return ""
}

func (b messagesBody) hasHistory() bool {
	return slices.ContainsFunc(b.Messages, func(turn messagesTurn) bool { return turn.Role == "assistant" })
}
