package standin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
)

type responsesBody struct {
	Model        string `json:"model"`
	Instructions string `json:"instructions"`
	ServiceTier  string `json:"service_tier"`
	Reasoning    struct {
		Effort string `json:"effort"`
	} `json:"reasoning"`
	Tools []responsesToolSpec `json:"tools"`
	Input []struct {
		Role    string              `json:"role"`
		Tools   []responsesToolSpec `json:"tools"`
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	} `json:"input"`
}

// responsesToolSpec is a tool, or a namespace of them.
type responsesToolSpec struct {
	Type  string              `json:"type"`
	Name  string              `json:"name"`
	Tools []responsesToolSpec `json:"tools"`
}

func parseResponses(header http.Header, data []byte) Request {
	var body responsesBody
	_ = json.Unmarshal(data, &body) // a field of another shape is skipped, and the rest still read
	request := Request{
		Vendor:     OpenAI,
		Role:       responsesRole(header),
		Model:      body.Model,
		Effort:     body.Reasoning.Effort,
		Fast:       body.ServiceTier == "priority" || body.ServiceTier == "fast",
		Credential: strings.TrimPrefix(header.Get("Authorization"), "Bearer "),
		Tools:      responsesToolNames(body.Tools),
	}
	system := []string{body.Instructions}
	for _, item := range body.Input {
		request.Tools = append(request.Tools, responsesToolNames(item.Tools)...)
		for _, block := range item.Content {
			switch item.Role {
			case "system", "developer":
				system = append(system, block.Text)
			case "user":
				request.UserTexts = append(request.UserTexts, block.Text)
			}
		}
	}
	request.System = strings.TrimPrefix(strings.Join(system, "\n"), "\n")
	return request
}

func responsesToolNames(tools []responsesToolSpec) []string {
	var names []string
	for _, tool := range tools {
		if tool.Type == "namespace" {
			names = append(names, responsesToolNames(tool.Tools)...)
		} else {
			names = append(names, cmp.Or(tool.Name, tool.Type))
		}
	}
	return names
}

func responsesRole(header http.Header) Role {
	var turn struct {
		Kind   string `json:"request_kind"`
		Source string `json:"thread_source"`
	}
	_ = json.Unmarshal([]byte(header.Get("X-Codex-Turn-Metadata")), &turn) // without it, the request is the main loop's
	switch {
	case strings.Contains(turn.Kind, "compact"):
		return Compaction
	case turn.Kind != "" && turn.Kind != "turn":
		return Side
	case turn.Source == "subagent":
		return Sub
	}
	return Main
}
