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
	// shareOfOneNeed keeps one kind of note from taking a whole budget. What is over a quarter competes with the ordinary.
	shareOfOneNeed = 4
)

// Sources is all that a brief is made from. Its texts are masked.
type Sources struct {
	Log Log
	// Git is the workdir's state, as GitState gives it.
	Git        []string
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
	tail = gitLines(sources.Git, budget/5) + tail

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

// gitLines gives each section its share of the room, and what it leaves to the others.
func gitLines(sections []string, room int) string {
	if len(sections) == 0 {
		return ""
	}
	quoted := make([]string, len(sections))
	for i, section := range slices.Backward(sections) {
		section = plaintext.Shorten(section, max(room, 0)/(i+1))
		room -= len(section)
		quoted[i] = quote(section)
	}
	return "\nThe workdir now, by git:\n" + strings.Join(quoted, "")
}

// piecesOf returns the pieces in the order in which they get room: by need, and then the latest first.
func piecesOf(notes []Note, budget int) []piece {
	const first, ordinary, afterAll = 0, int(needWords), int(needs)
	var pieces []piece
	var seen, spent [needs]int
	spoke, failed, withOutput := false, false, 0
	for i := range slices.Backward(notes) {
		note := &notes[i]
		need := note.need()
		seen[need]++
		isLatestFailure := note.State == Failed && (!failed || need == needFailure && seen[need] == 1)
		failed = failed || isLatestFailure
		rank, limit := min(int(need), ordinary), min(maxShortBytes, budget/25)
		switch {
		case note.Kind == provider.CallStep && !spoke:
			rank, limit, spoke = first, budget/6, true
		case isLatestFailure:
			rank = first
		case need == needSummary && seen[need] == 1:
			limit = budget / 4
		case need == needSummary: // the next one covers it
			rank = afterAll
		case need == needInstruction:
			limit = budget / 10
		}
		text := linesOf(note, limit)
		if spent[need]+len(text) <= budget/shareOfOneNeed {
			spent[need] += len(text)
		} else if rank != first && need != needSummary {
			rank = ordinary
		}
		pieces = append(pieces, piece{note: i, rank: rank, text: text})
		if note.Output == "" {
			continue
		}
		withOutput++
		switch {
		case isLatestFailure:
			limit = budget / 8
		case need.isDoneOnce(), need == needFailure && seen[need] > freshFailures:
			rank = max(rank, int(needFailure))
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

func linesOf(note *Note, limit int) string {
	switch note.Kind {
	case provider.PromptStep:
		return "- The user said:\n" + quoteStart(note.Text, limit)
	case provider.CompactionStep:
		return "- The agent summed up its work so far:\n" + quoteStart(note.Text, limit)
	case provider.AgentStep:
		return "- A sub-agent answered:\n" + quoteStart(note.Text, limit)
	case provider.ToolStep:
		return "- " + describeCall(note) + ":\n" + quote(gist(note.Text, limit))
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
	if note.need().isDoneOnce() && (note.State != Failed || note.RepeatsOK > 0) {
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
