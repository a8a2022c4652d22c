package codex

import (
	"cmp"
	"strings"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/usage"
)

// noStep is no ID that a log gives out.
const noStep = steps.Main

// response is what a rollout has shown of a thread's latest response, until it
// is booked in the log. Order tells responses apart, as a gateway may repeat or omit their ids.
//
// One that calls a tool is booked at its usage record. Any other waits for the
// line that shows what it was: a compaction, the turn's last, or one of several.
type response struct {
	start, last time.Time // of the input before it, and of its own latest line
	step        steps.ID  // opened by its first tool call

	hasParts, called bool
	words            reply
	said             string // its words for its step, those before a tool call too
	usage            usage.Call
	id               string

	counted bool // it has a usage record
	ended   bool // whole or not
	// followsEmpty says that a response began before this one, and left neither a part nor a record.
	followsEmpty bool
}

func (r *response) begun() bool { return r.hasParts || r.counted }

// mayBeReply says that the response may prove to have ended the turn.
func (r *response) mayBeReply() bool { return r.ended && !r.called }

// notePart takes any part of a response, which shows that the one before is over.
func (t *tally) notePart(th *thread, at time.Time) {
	r := &th.response
	if r.ended || r.hasParts && t.notes.retryIn(th.turn, r.last, at) != notRetried {
		t.book(th, at)
	}
	if !r.hasParts {
		t.closeTools(th, at)
	}
	r.hasParts, r.last = true, at
	th.awaitsCount, t.itemized = false, true
}

// noteInput takes a message to the model. What the model said before it is no reply.
func (t *tally) noteInput(th *thread, at time.Time) {
	if th.response.begun() {
		t.book(th, at)
	}
	if th == &t.main {
		t.reply = reply{}
	}
}

// noteToolsRan takes a tool's output, which Codex records only after the response
// has ended. If that had no usage and nor had the last, the limits cannot wait
// to learn whether it broke off: the next request is about to leave.
func (t *tally) noteToolsRan(th *thread, at time.Time) {
	if th.response.called && !t.counted {
		t.book(th, at)
		th.awaitsCount, th.served = true, true
	}
}

func (t *tally) count(th *thread, record usageRecord, at time.Time) {
	r := &th.response
	if r.ended {
		t.book(th, at)
	}
	// A record's own model is wrong for a compaction that precedes a change of model.
	r.usage = t.priced(th, cmp.Or(th.model, record.Model), r.usage, at)
	r.usage.Tokens = record.Usage.tokens()
	r.id, r.counted, r.ended, r.last = record.Response, true, true, at
	th.served, th.awaitsCount = true, false
	if r.called || !th.running {
		t.book(th, at)
		th.awaitsCount = true
	}
}

// priced adds to a call what sets its rates: the model that answered, the tier that was asked for, and the region.
func (t *tally) priced(th *thread, asked string, call usage.Call, at time.Time) usage.Call {
	var terms []string
	call.Fast, terms = tierTerms(th.tier)
	if t.region != "" {
		terms = append(terms, "data_residency="+t.region)
	}
	call.Model, call.Terms = t.notes.answering(th.turn, asked, at), strings.Join(terms, ",")
	if pricing.Normalize(call.Model) != pricing.Normalize(asked) {
		// Codex names the model of only a turn's first such response, even if that broke off, and never that of a compaction.
		if th.rerouted || th.compacted || t.notes.Broken {
			t.log.Doubt(usage.UnknownRateTier)
		}
		th.rerouted = true
	}
	return call
}

// tierTerms says what a service tier does to a call's price.
func tierTerms(tier string) (fast bool, terms []string) {
	switch tier {
	case "", "default", "auto":
		return false, nil
	case "priority", "fast":
		return true, nil
	}
	return false, []string{"service_tier=" + tier}
}

// book takes a response after which the turn goes on. With no usage record it
// was whole only if it has something to act on, and Codex did not ask again.
func (t *tally) book(th *thread, now time.Time) {
	r := &th.response
	t.bookEmpty(th, now)
	usable := r.called || len(r.words.final) > 0
	t.closeCall(th, r.counted || usable && t.notes.retryIn(th.turn, r.last, now) == notRetried, now)
}

// noteBreak takes the stream's word that a response of the main loop broke off, in case the log did not say so.
func (t *tally) noteBreak() {
	t.notes.Broken = true
	if r := &t.main.response; r.ended && !r.counted {
		t.notes.addRetry(retryNote{Turn: t.main.turn, At: r.last})
	}
}

// bookEmpty takes the responses that left nothing. They broke off, unless the API is known to have refused them.
func (t *tally) bookEmpty(th *thread, now time.Time) {
	if r := &th.response; r.followsEmpty && t.notes.retryIn(th.turn, r.start, now) != afterRefusal {
		t.log.Break(t.log.Open(provider.CallStep, th.loop, r.start), now)
	}
	th.response.followsEmpty = false
}

// bookLast takes the response with which a turn ended well, even if it left nothing.
func (t *tally) bookLast(th *thread, now time.Time) {
	r := &th.response
	if r.begun() || t.notes.retryIn(th.turn, r.start, now) == afterBreak {
		t.bookEmpty(th, now)
	}
	if r.begun() || r.followsEmpty {
		t.closeCall(th, true, now)
	}
}

// bookFailed takes the end of a turn that an error ended, which broke a response off or refused the request.
func (t *tally) bookFailed(th *thread, broke bool, now time.Time) {
	r := &th.response
	if r.begun() {
		t.closeCall(th, r.counted, now)
	}
	id := th.compaction
	if id == noStep {
		id = t.log.Open(provider.CallStep, th.loop, r.start)
	}
	if broke || r.followsEmpty && t.notes.retryIn(th.turn, r.start, now) == afterBreak {
		t.log.Break(id, now)
	} else {
		t.log.Reject(id, now)
	}
	th.response, th.compaction = response{start: now}, noStep
}

// bookCutOff takes what a stop, or the end of the rollout, has left unbooked.
func (t *tally) bookCutOff(th *thread, now time.Time) {
	r := &th.response
	switch retried := t.notes.retryIn(th.turn, r.last, now) != notRetried; {
	case r.counted, r.hasParts && retried:
		t.book(th, now)
	case r.followsEmpty && retried:
		t.bookEmpty(th, now)
	case r.hasParts, r.followsEmpty:
		t.log.Doubt(usage.StoppedInCall)
		id := t.openCall(th)
		t.log.Say(id, r.said)
		t.log.SetUnfinished(id)
		t.log.Reject(id, now)
		th.response = response{start: now}
	}
}

func (t *tally) openCall(th *thread) steps.ID {
	if r := &th.response; r.step == noStep {
		t.log.Retract(th.compaction) // Codex did not compact after all
		th.compaction, r.step = noStep, t.log.Open(provider.CallStep, th.loop, r.start)
		t.log.SetEffort(r.step, t.effortOf(th))
	}
	return th.response.step
}

// effortOf falls back on the model's own, as Codex records only an effort that was set.
func (t *tally) effortOf(th *thread) string {
	if th.effort != "" || t.prices == nil {
		return th.effort
	}
	model, _ := t.prices.Lookup(th.model, th.response.start)
	return model.DefaultEffort
}

func (t *tally) closeCall(th *thread, whole bool, now time.Time) {
	id, r := t.openCall(th), th.response
	end := cmp.Or(r.last, now)
	if !r.counted {
		r.usage = t.priced(th, th.model, r.usage, end)
	}
	t.log.Count(id, r.usage)
	t.log.Say(id, r.said)
	th.response = response{start: end}
	if !whole {
		t.log.Break(id, end)
		return
	}
	t.log.Close(id, end, false)
	t.responses, t.counted = t.responses+1, r.counted
	if th == &t.main && !r.called {
		t.reply.join(r.words)
	}
}

// bookCompaction takes the line that follows a compaction's response.
func (t *tally) bookCompaction(th *thread, line []byte) {
	r, at := &th.response, timeOf(line)
	if r.called || r.counted && r.id != payloadWord(line, "compaction_response_id") { // the compaction itself left no record
		t.book(th, at)
	}
	id := th.compaction
	if id == noStep {
		id = t.log.Open(provider.CompactionStep, th.loop, r.start)
	}
	// A compaction may write a token_count of its own as it begins, so only a retry shows that one broke off.
	if r.followsEmpty && t.notes.retryIn(th.turn, r.start, at) == afterBreak {
		t.log.Doubt(usage.BrokenResponse)
	}
	t.log.Count(id, r.usage)
	t.log.SetEffort(id, t.effortOf(th))
	t.log.Say(id, summaryOf(line))
	t.log.Close(id, at, false)
	t.responses++
	th.compacted = true
	th.response, th.compaction, th.awaitsCount = response{start: at}, noStep, true
	th.served = false // the next token_count has no limits of its own
}

// reply is the model's messages since it last called a tool or was spoken to.
type reply struct {
	final      []string
	commentary string // the latest that it marked as no answer
	size       int
	tooLong    bool
}

// add takes the line of a message, and returns its text.
func (r *reply) add(line []byte) (text string) {
	var parsed rolloutLine[message]
	if !intake.Decode(line, &parsed) {
		r.join(reply{tooLong: true})
	} else if text = parsed.Payload.text(); parsed.Payload.Phase == "commentary" {
		r.commentary = text
	} else if text != "" {
		r.join(reply{final: []string{text}, size: len(text)})
	}
	return text
}

func (r *reply) join(more reply) {
	r.final, r.commentary, r.size = append(r.final, more.final...), cmp.Or(more.commentary, r.commentary), r.size+more.size
	if r.tooLong || more.tooLong || r.size > proc.DefaultMaxLine {
		*r = reply{tooLong: true}
	}
}

func (r *reply) text() string { return cmp.Or(strings.Join(r.final, "\n\n"), r.commentary) }
