package standin

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/coder/websocket"
)

// frameWriter sends what is written as an HTTP answer as the websocket's frames.
type frameWriter struct {
	ctx    context.Context
	conn   *websocket.Conn
	header http.Header

	refusal   int    // the status, if the request was refused
	pending   []byte // a refusal's body, or the start of an event
	begun     bool
	completed Object // the response, once it has been sent whole
}

func (w *frameWriter) Header() http.Header { return w.header }

func (w *frameWriter) WriteHeader(status int) {
	if status != http.StatusOK {
		w.refusal = status
	}
}

func (w *frameWriter) Write(data []byte) (int, error) {
	w.pending = append(w.pending, data...)
	for w.refusal == 0 {
		lines, rest, whole := bytes.Cut(w.pending, []byte("\n\n"))
		if !whole {
			break
		}
		w.pending = rest
		_, text, _ := bytes.Cut(lines, []byte("data: "))
		var event Object
		if err := json.Unmarshal(text, &event); err != nil {
			return 0, err
		}
		w.sendEvent(event)
	}
	return len(data), nil
}

// sendEvent moves what HTTP has in headers into the stream.
func (w *frameWriter) sendEvent(event Object) {
	if !w.begun {
		w.begun = true
		w.sendLimits()
	}
	response, _ := event["response"].(Object)
	if model := w.header.Get("Openai-Model"); model != "" && response != nil {
		response["headers"] = Object{"openai-model": model}
	}
	if event["type"] == "response.completed" {
		w.completed = response
	}
	w.send(event)
}

func (w *frameWriter) sendLimits() {
	windows := Object{}
	for _, window := range []string{"primary", "secondary"} {
		number := func(name string) float64 {
			value, _ := strconv.ParseFloat(w.header.Get("X-Codex-"+window+"-"+name), 64)
			return value
		}
		if minutes := number("Window-Minutes"); minutes > 0 {
			windows[window] = Object{"used_percent": number("Used-Percent"), "window_minutes": minutes, "reset_at": number("Reset-At")}
		}
	}
	if len(windows) == 0 {
		return
	}
	w.send(Object{
		"type": "codex.rate_limits", "plan_type": "pro", "rate_limits": windows,
		"credits": Object{"has_credits": w.header.Get("X-Codex-Credits-Has-Credits") == "true", "unlimited": false},
	})
}

// finish sends a refusal, whose status and headers go into the frame.
func (w *frameWriter) finish() {
	if w.refusal == 0 {
		return
	}
	frame, headers := Object{}, Object{}
	_ = json.Unmarshal(w.pending, &frame) // with no body, the status is all
	for name := range w.header {
		headers[name] = w.header.Get(name)
	}
	frame["type"], frame["status"], frame["headers"] = "error", w.refusal, headers
	w.send(frame)
}

func (w *frameWriter) send(frame Object) {
	_ = w.conn.Write(w.ctx, websocket.MessageText, []byte(encode(frame))) // the reader sees that the client has left
}
