package sessions

import (
	"math"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/usage"
)

// claim says that the calls of a session in some span of time are a run's.
type claim struct {
	fromMs, toMs int64
	// prompt is the prompt tokens that the run counted there; of an open attempt, any number.
	prompt int64
	// runsOn says that its launcher died, or is still alive, so that toMs is only when it was last seen.
	runsOn  bool
	inexact bool
}

type sessionKey struct{ family, id string }

// claims has those that name no session under their family and the id "".
type claims map[sessionKey][]claim

func (im *Import) claim(attempts []usage.Attempt, from, to time.Time) {
	if im.claims == nil {
		im.claims = claims{}
	}
	bySession := map[sessionKey]claim{}
	for _, attempt := range attempts {
		key := sessionKey{im.families[attempt.Provider], strings.ToLower(attempt.SessionID)}
		if key.family == "" {
			continue
		}
		// An event's times are cut to the millisecond.
		c := claim{fromMs: from.UnixMilli() - 1, toMs: to.UnixMilli() + 1, inexact: attempt.Inexact, runsOn: attempt.Outcome == usage.Interrupted}
		for _, row := range attempt.Usage {
			c.prompt += row.Tokens().Prompt()
		}
		if attempt.Outcome == "" && len(attempt.Usage) == 0 {
			c.prompt, c.runsOn, c.inexact = math.MaxInt64/2, true, true
		}
		if key.id != "" {
			c.prompt += bySession[key].prompt
			bySession[key] = c
		} else if c.prompt > 0 {
			im.claims[key] = append(im.claims[key], c)
		}
	}
	for key, c := range bySession {
		im.claims[key] = append(im.claims[key], c)
	}
}

// mark adds a session's claimed calls to owned, and says whether it had to presume any.
func (all claims) mark(s *session, owned map[uint64]bool) (presumed bool) {
	named := all[sessionKey{s.reader.family, strings.ToLower(s.id)}]
	take := func(calls []*call) {
		for _, c := range calls {
			owned[c.id] = true
		}
	}
	for _, c := range named {
		take(c.covered(s.calls))
	}
	for _, c := range all[sessionKey{family: s.reader.family}] {
		calls := c.covered(s.calls)
		if !slices.ContainsFunc(calls, func(c *call) bool { return !owned[c.id] }) {
			continue
		}
		matches, fits := c.compare(calls)
		mayHaveBegunIt := c.inexact && fits && calls[0] == s.calls[0] && calls[0].atMs <= c.toMs
		if !matches && !mayHaveBegunIt {
			continue
		}
		take(calls)
		presumed = presumed || !matches
	}
	return presumed
}

// covered returns the calls in the claim's time. If it runs on, those after are its own as far as its tokens reach.
func (c claim) covered(calls []*call) []*call {
	start, _ := slices.BinarySearchFunc(calls, c.fromMs, func(one *call, ms int64) int { return int(one.atMs - ms) })
	var sum int64
	counted := map[uint64]bool{}
	for i, one := range calls[start:] {
		before := sum
		if c.runsOn && !counted[one.id] {
			sum, counted[one.id] = sum+one.prompt(), true
		}
		isNew := sum > before
		if one.atMs > c.toMs && (!c.runsOn || isNew && sum > c.prompt) {
			return calls[start : start+i]
		}
	}
	return calls[start:]
}

// compare says whether some of the calls in a row add up to the claim's tokens, and whether all of them are within these.
func (c claim) compare(calls []*call) (matches, fits bool) {
	var sum int64
	reached, counted := map[int64]bool{0: true}, map[uint64]bool{}
	for _, one := range calls {
		if !counted[one.id] {
			sum, counted[one.id] = sum+one.prompt(), true
			matches, reached[sum] = matches || reached[sum-c.prompt], true
		}
	}
	return matches, sum <= c.prompt
}
