package codex

import (
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/skim"
)

// classify returns a line's "type", and the "type" of its member inner if
// descend wants that. It reads no further: most lines are bulky and of no interest.
func classify(line []byte, inner string, descend func(kind []byte) bool) (kind, subkind []byte) {
	r := skim.New(line)
	for name := range r.Members {
		switch string(name) {
		case "type":
			if kind = r.Word(); subkind != nil || !descend(kind) {
				return kind, subkind
			}
		case inner:
			for name := range r.Members {
				if string(name) != "type" {
					continue
				}
				if subkind = r.Word(); kind != nil {
					return kind, subkind
				}
			}
		}
	}
	return kind, subkind
}

// maxQuoted bounds a tool's input or an error's message.
const maxQuoted = 1000

// newToolCall bounds a call but does not mask it: most are never shown.
func newToolCall(name, input string) provider.ToolCall {
	return provider.ToolCall{Name: plaintext.Head(name, maxQuoted), Input: plaintext.Head(input, maxQuoted)}
}
