package claude

import (
	"bytes"
	"strings"

	"rig.internal/launcher/provider/internal/skim"
	"rig.internal/launcher/provider/internal/steps"
)

// words is the text that a loop has given since its last tool call or reply. It
// is kept as JSON, since most of it is never shown.
type words struct {
	quoted  []byte // the parts, one after another; reused, to spare allocations
	ends    []int  // of the parts
	earlier int    // how many of them came before the last response
	latest  []byte // the last text of all, even if a tool call followed
	// cutOff says that the last whole response reached a token limit or was paused, so the next goes on from it.
	cutOff  bool
	broken  bool // the last response broke off
	resumed bool // and the next goes on from it
	dropped bool // there were more parts than are kept
}

// resumePrompt is how the CLI asks for the rest of a response that broke off. Otherwise it asks for a new one.
const resumePrompt = "was cut off mid-stream. Resume directly"

// readPrompt takes the line of a message to the model that is no tool's result.
func (w *words) readPrompt(line []byte) {
	w.resumed = w.resumed || bytes.Contains(line, []byte(resumePrompt))
}

// begin starts a response.
func (w *words) begin() {
	switch {
	case w.resumed:
	case w.broken:
		w.ends = w.ends[:w.earlier]
	case !w.cutOff:
		w.clear()
	}
	w.earlier, w.broken, w.resumed = len(w.ends), false, false
}

func (w *words) clear() { w.ends, w.earlier, w.dropped = w.ends[:0], 0, false }

func (w *words) add(quoted []byte) {
	if len(quoted) <= len(`""`) || quoted[0] != '"' {
		return
	}
	start := 0
	if len(w.ends) > 0 {
		start = w.ends[len(w.ends)-1]
	}
	w.quoted = append(w.quoted[:start], quoted...)
	w.latest = w.quoted[start:]
	if w.dropped = len(w.ends) >= maxOpen; !w.dropped {
		w.ends = append(w.ends, len(w.quoted))
	}
}

func (w *words) latestText() string { return skim.New(w.latest).Text() }

// reply returns the reply in all its parts. stated is the CLI's own idea of it,
// which may be only the last part, or else words that came before a tool call.
func (w *words) reply(stated string) steps.Reply {
	if len(w.ends) == 0 {
		if strings.TrimSpace(stated) == strings.TrimSpace(w.latestText()) {
			stated = ""
		}
		return steps.Reply{Text: stated, CutOff: w.cutOff}
	}
	if len(w.ends) == 1 && stated != "" {
		return steps.Reply{Text: stated, CutOff: w.cutOff}
	}
	var text strings.Builder
	start := 0
	for _, end := range w.ends {
		text.WriteString(skim.New(w.quoted[start:end]).Text())
		start = end
	}
	return steps.Reply{Text: text.String(), CutOff: w.cutOff}
}
