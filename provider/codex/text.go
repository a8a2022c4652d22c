package codex

import (
	"slices"
	"strings"

	"rig.internal/launcher/internal/text/plaintext"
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

// maxBrief bounds a tool's input, a warning or an error's message.
const maxBrief = 1000

// brief makes text fit on one line of bounded length.
func brief(text string) string { return plaintext.ShortLine(text, maxBrief) }

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// maxWarnings bounds the warnings of one attempt.
const maxWarnings = 20

type warnings []string

func (w *warnings) add(warning string) {
	if len(*w) < maxWarnings && !slices.Contains(*w, warning) {
		*w = append(*w, warning)
	}
}
