package brief

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

// bytesPerToken is low, as code and logs take more tokens than prose.
const bytesPerToken = 3

// Tokens estimates a text's size.
func Tokens(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }

const (
	// omissionBytes is kept free for the line that says what was left out.
	omissionBytes = 120
	// freshOutputs is how many of the latest outputs come before older lines.
	freshOutputs = 8
	// freshFailures is how many of the latest failures have their output at length.
	freshFailures = 4
)

// Sources is all that a brief is made from. Its texts are masked.
type Sources struct {
	Log Log
	// Git is the workdir's state, as GitState gives it.
	Git        string
	Incomplete bool
}

// piece is a note's lines or its output, which is in or out as a whole.
type piece struct {
	note     int
	isOutput bool
	rank     int
	text     string
}

// Compose returns a brief of at most that many tokens, or of its frame if that
// is more. It is empty if there is nothing to tell.
func Compose(sources Sources, tokens int) string {
	notes := slices.Clone(sources.Log.Notes)
	if len(notes) == 0 && !sources.Incomplete {
		return ""
	}
	budget := tokens * bytesPerToken
	head, tail := Heading+preamble, closing
	if sources.Incomplete {
		head += Incomplete
	}
	if sources.Git != "" {
		tail = "\nThe workdir now, by git:\n" + quoteStart(sources.Git, budget/5) + tail
	}

	left := budget - len(head) - len(tail) - omissionBytes
	lines, outputs := make([]string, len(notes)), make([]string, len(notes))
	for _, p := range piecesOf(notes, budget) {
		if len(p.text) > left || p.isOutput && lines[p.note] == "" {
			continue
		}
		left -= len(p.text)
		if p.isOutput {
			outputs[p.note] = p.text
		} else {
			lines[p.note] = p.text
		}
	}

	var body strings.Builder
	lostSteps, lostOutputs := sources.Log.Dropped, 0
	for i, note := range notes {
		body.WriteString(lines[i] + outputs[i])
		switch {
		case lines[i] == "":
			lostSteps += 1 + note.Repeats
		case outputs[i] == "" && note.Output != "":
			lostOutputs++
		}
	}
	if lostSteps+lostOutputs > 0 || len(notes) > outputsKept {
		head += fmt.Sprintf("Left out for lack of room: %d steps, and the output of older tool calls.\n", lostSteps)
	}
	return head + "\n" + body.String() + tail
}

// piecesOf returns the pieces in the order in which they get room: by need, and then the latest first.
func piecesOf(notes []Note, budget int) []piece {
	const first, afterAll = 0, 2 * int(needs)
	var pieces []piece
	var seen [needs]int
	spoke, withOutput := false, 0
	for i := range slices.Backward(notes) {
		note := &notes[i]
		need := note.need()
		seen[need]++
		rank, limit := 2*int(need), min(maxShortBytes, budget/25)
		switch {
		case note.Kind == provider.CallStep && !spoke:
			rank, limit, spoke = first, budget/6, true
		case need == needFailure && seen[need] == 1:
			rank = first
		case need == needSummary && seen[need] == 1:
			limit = budget / 4
		case need == needSummary: // the next one covers it
			rank = afterAll
		case need == needInstruction:
			limit = budget / 10
		case need == needWords || need == needOther || seen[need] > mostOfOneNeed(budget):
			rank = 2 * int(needWords)
		}
		pieces = append(pieces, piece{note: i, rank: rank, text: linesOf(note, limit)})
		if note.Output == "" {
			continue
		}
		withOutput++
		switch {
		case need == needEffect, need == needFailure && seen[need] > freshFailures:
			rank = max(rank, 2*int(needFailure))
		case note.State == Failed, withOutput <= freshOutputs:
			limit = budget / 8
		default:
			rank, limit = afterAll, budget/8
		}
		pieces = append(pieces, piece{note: i, isOutput: true, rank: rank, text: "  Its output ends:\n" + quoteEnd(note.Output, limit)})
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.rank, b.rank) })
	return pieces
}

// mostOfOneNeed keeps one kind of note from taking a whole budget. Older ones compete with the ordinary.
func mostOfOneNeed(budget int) int { return max(budget/600, 4) }

func linesOf(note *Note, limit int) string {
	switch note.Kind {
	case provider.PromptStep:
		return "- The user said:\n" + quoteStart(note.Text, limit)
	case provider.CompactionStep:
		return "- The agent summed up its work so far:\n" + quoteStart(note.Text, limit)
	case provider.AgentStep:
		return "- A sub-agent answered:\n" + quoteStart(note.Text, limit)
	case provider.ToolStep:
		return "- " + describeCall(note) + ":\n" + quoteStart(note.Text, limit)
	default:
		return "- The agent said:\n" + quoteStart(note.Text, limit)
	}
}

func describeCall(note *Note) string {
	// A name comes from a model too, and stands outside the quotes.
	text := "Tool " + strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return '_'
		}
		return r
	}, note.Tool)
	text += map[State]string{OK: " succeeded", Failed: " FAILED", Open: " was STILL OPEN, so check its effect", "": " was called"}[note.State]
	if note.Repeats > 0 {
		text += fmt.Sprintf(" (after %d earlier runs, of which %d succeeded)", note.Repeats, note.RepeatsOK)
	}
	if note.need() == needEffect && (note.State != Failed || note.RepeatsOK > 0) {
		text += "; do not repeat it unchecked"
	}
	return text
}

func quoteStart(text string, limit int) string { return quote(plaintext.Shorten(text, limit)) }

func quoteEnd(text string, limit int) string {
	if len(text) > limit {
		text = plaintext.CutMark + strings.ToValidUTF8(text[len(text)-limit:], "")
	}
	return quote(text)
}

// quote marks every line, so that no text can end the record or pass for the launcher's words.
func quote(text string) string {
	var quoted strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text)) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
		quoted.WriteString("  > " + plaintext.Printable(line) + "\n")
	}
	return quoted.String()
}

// LastReply keeps of a log only the agent's latest words.
func (l Log) LastReply() Log {
	for _, note := range slices.Backward(l.Notes) {
		if note.Kind == provider.CallStep {
			return Log{Notes: []Note{note}, Began: l.Began}
		}
	}
	return Log{Began: l.Began}
}
