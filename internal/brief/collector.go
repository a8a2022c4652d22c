package brief

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

// Bounds on a Log.
const (
	maxNotes    = 1000
	prunedNotes = 800
	// Only the latest notes keep their output, or their words at length.
	outputsKept  = 48
	failuresKept = 24
	speechesKept = 4
)

// Collector gathers notes in bounded memory. It masks only at the end, as most of a long run's are never kept.
type Collector struct {
	notes   map[subject]*kept
	open    map[string]Note // by Step
	added   int
	dropped int
	began   time.Time

	outputs, failures, speeches []*kept // oldest first
}

// subject is equal for the repeats of one thing.
type subject struct {
	kind provider.StepKind
	tool string
	text uint64 // a hash of it all, as texts made from one template start alike
}

var seed = maphash.MakeSeed()

type kept struct {
	Note
	subject subject
	order   int  // breaks a tie in time
	needed  need // zero until a pruning works it out
}

// Add takes a note. An open tool call's is replaced by a later one of its Step.
func (c *Collector) Add(note Note) {
	if c.notes == nil {
		c.notes, c.open = map[subject]*kept{}, map[string]Note{}
	}
	if c.began.IsZero() || note.At.Before(c.began) {
		c.began = note.At
	}
	if note.Step != "" && note.State == Open && len(c.open) < maxNotes {
		c.open[note.Step] = note
		return
	}
	delete(c.open, note.Step)
	c.keep(note)
}

func (c *Collector) keep(note Note) {
	c.added++
	next := &kept{Note: note, subject: subject{note.Kind, note.Tool, maphash.String(seed, note.Text)}, order: c.added}
	next.Step = ""
	if note.Kind == provider.ToolStep {
		next.Text = plaintext.Head(note.Text, maxLongBytes)
	}
	earlier := c.notes[next.subject]
	if earlier != nil {
		next.Repeats += earlier.Repeats + 1
		next.RepeatsOK += earlier.RepeatsOK
		if earlier.State == OK {
			next.RepeatsOK++
		}
	}
	c.notes[next.subject] = next

	dropOutput := func(old *kept) { old.Output = "" }
	switch {
	case note.Kind == provider.CallStep || note.Kind == provider.AgentStep:
		c.speeches = rotate(c.speeches, earlier, next, speechesKept, func(old *kept) { old.Text = plaintext.Head(old.Text, 2*maxShortBytes) })
	case note.Output != "" && note.State == Failed:
		c.failures = rotate(c.failures, earlier, next, failuresKept, dropOutput)
	case note.Output != "":
		c.outputs = rotate(c.outputs, earlier, next, outputsKept, dropOutput)
	}
	if len(c.notes) > maxNotes {
		c.prune()
	}
}

// rotate puts a note among the latest of its kind, and shortens the one that then has no place there.
func rotate(latest []*kept, replaced, next *kept, size int, shorten func(*kept)) []*kept {
	if replaced != nil {
		latest = slices.DeleteFunc(latest, func(other *kept) bool { return other == replaced })
	}
	if len(latest) == size {
		shorten(latest[0])
		latest = slices.Delete(latest, 0, 1)
	}
	return append(latest, next)
}

// prune drops the oldest notes of whichever need has the most, so that no kind crowds out another.
func (c *Collector) prune() {
	var byNeed [needs][]*kept
	for _, note := range c.inOrder() {
		if note.needed == 0 {
			note.needed = note.need()
		}
		byNeed[note.needed] = append(byNeed[note.needed], note)
	}
	for len(c.notes) > prunedNotes {
		fullest := 0
		for need := range byNeed {
			if len(byNeed[need]) >= len(byNeed[fullest]) {
				fullest = need
			}
		}
		oldest := byNeed[fullest][0]
		byNeed[fullest] = byNeed[fullest][1:]
		c.dropped += 1 + oldest.Repeats
		delete(c.notes, oldest.subject)
	}
}

func (c *Collector) inOrder() []*kept {
	return slices.SortedFunc(maps.Values(c.notes), func(a, b *kept) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.order, b.order)) })
}

// Log ends the collection. Tool calls that are still open stay so.
func (c *Collector) Log(mask plaintext.Masker) Log {
	for _, step := range slices.Sorted(maps.Keys(c.open)) {
		c.keep(c.open[step])
		delete(c.open, step)
	}
	log := Log{Dropped: c.dropped, Began: c.began}
	for _, note := range c.inOrder() {
		log.Notes = append(log.Notes, note.Masked(mask))
	}
	return log
}
