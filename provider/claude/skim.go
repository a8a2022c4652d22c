package claude

import "rig.internal/launcher/provider/internal/skim"

// envelope is the part of a stream's line that skim reads. That is all that is
// needed of the kinds that make up its bulk: responses, fragments and tool results.
type envelope struct {
	Type    string  `json:"type"`
	Parent  string  `json:"parent_tool_use_id"` // empty in the main loop
	Error   string  `json:"error"`
	Message message `json:"message"`
	Event   struct {
		Type    string       `json:"type"`
		Message message      `json:"message"`
		Usage   messageUsage `json:"usage"`
	} `json:"event"`
}

// skim reads what json.Unmarshal would, but of a fragment only its type. Texts
// and tool inputs point into text.
func (e *envelope) skim(text []byte, names *skim.Names) {
	*e = envelope{Message: message{Content: e.Message.Content[:0]}}
	r := skim.New(text)
	for name := range r.Members {
		switch string(name) {
		case "type":
			e.Type = r.Name(names)
		case "parent_tool_use_id":
			e.Parent = r.Name(names)
		case "error":
			e.Error = r.Name(names)
		case "message":
			e.Message.skim(r, names)
		case "event":
			if e.skimEvent(r, names); e.isFragment() {
				return
			}
		}
	}
}

// isFragment says that the line is a piece of a response, and only a sign of life.
func (e *envelope) isFragment() bool {
	return e.Type == "stream_event" && e.Event.Type == "content_block_delta"
}

func (e *envelope) skimEvent(r *skim.Reader, names *skim.Names) {
	for name := range r.Members {
		switch string(name) {
		case "type":
			if e.Event.Type = r.Name(names); e.isFragment() {
				return
			}
		case "message":
			e.Event.Message.skim(r, names)
		case "usage":
			e.Event.Usage.skim(r, names)
		}
	}
}

func (m *message) skim(r *skim.Reader, names *skim.Names) {
	for name := range r.Members {
		switch string(name) {
		case "id":
			m.ID = r.Name(names)
		case "model":
			m.Model = r.Name(names)
		case "stop_reason":
			m.StopReason = r.Name(names)
		case "usage":
			m.Usage.skim(r, names)
		case "content":
			for range r.Elements {
				if len(m.Content) < maxOpen {
					m.Content = append(m.Content, skimBlock(r, names))
				}
			}
		}
	}
}

func skimBlock(r *skim.Reader, names *skim.Names) (b block) {
	for name := range r.Members {
		switch string(name) {
		case "type":
			b.Type = r.Name(names)
		case "text":
			b.Text = r.Value()
		case "id":
			b.ID = r.Name(names)
		case "tool_use_id":
			b.Answers = r.Name(names)
		case "name":
			b.Name = r.Name(names)
		case "input":
			b.Input = r.Value()
		}
	}
	return b
}

func (u *messageUsage) skim(r *skim.Reader, names *skim.Names) {
	for name := range r.Members {
		switch string(name) {
		case "input_tokens":
			u.Input = r.Count()
		case "output_tokens":
			u.Output = r.Count()
		case "cache_read_input_tokens":
			u.CacheRead = r.Count()
		case "cache_creation_input_tokens":
			u.CacheWrite = r.Count()
		case "speed":
			u.Speed = r.Name(names)
		case "cache_creation":
			for lifetime := range r.Members {
				if string(lifetime) == "ephemeral_1h_input_tokens" {
					u.Lifetimes.Hour = r.Count()
				}
			}
		}
	}
}
