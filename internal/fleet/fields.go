package fleet

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/provider"
)

// An account's fields are one of these and a model or window. Each value is a stamp, a space and JSON.
const (
	cooldownField = "cooldown:"
	readingField  = "reading:"
)

const (
	maxNameBytes = 256
	// maxAhead is how far in the store's future a stamp can be true.
	maxAhead = 60_000
	// cooldownLife is over the longest cooldown, by more than any two clocks should differ.
	cooldownLife = 9 * 24 * time.Hour
)

// version is one state of an account's cooldown on a model, or on all for "".
type version struct {
	Stamp int64 `json:"stamp"`
	// Cooldown is zero once it is lifted. That is kept, so that no older copy brings it back.
	Cooldown chain.Cooldown `json:"cooldown,omitzero"`
}

type storedCooldown struct {
	Hop       string    `json:"hop,omitzero"`
	Until     time.Time `json:"until,omitzero"`
	NextProbe time.Time `json:"nextProbe,omitzero"`
}

type storedReading struct {
	UsedRatio *float64  `json:"usedRatio"`
	ResetsAt  time.Time `json:"resetsAt,omitzero"`
}

// snapshot is an account as the store has it, in the pod's time.
type snapshot struct {
	clock
	account   string
	cooldowns map[string]version
	readings  []provider.QuotaWindow
	unsound   int // fields that were left out
}

// readSnapshot takes fields and values in turn.
func readSnapshot(account string, fields []string, at clock) snapshot {
	s := snapshot{clock: at, account: account, cooldowns: map[string]version{}}
	for pair := range slices.Chunk(fields, 2) {
		if len(pair) < 2 || !s.add(pair[0], pair[1]) {
			s.unsound++
		}
	}
	return s
}

func (s *snapshot) add(field, value string) (sound bool) {
	head, text, _ := strings.Cut(value, " ")
	stamp, err := strconv.ParseInt(head, 10, 64)
	if err != nil || stamp <= 0 || stamp > s.store+maxAhead || !isName(field) {
		return false
	}
	if model, found := strings.CutPrefix(field, cooldownField); found {
		return s.addCooldown(model, stamp, text)
	}
	if window, found := strings.CutPrefix(field, readingField); found {
		return s.addReading(window, stamp, text)
	}
	return true // a later release may add a kind
}

func (s *snapshot) addCooldown(model string, stamp int64, text string) (sound bool) {
	var stored storedCooldown
	if json.Unmarshal([]byte(text), &stored) != nil || stored.Until.After(time.UnixMilli(stamp).Add(cooldownLife)) || !isName(stored.Hop) {
		return false
	}
	read := version{Stamp: stamp}
	if !stored.Until.IsZero() {
		// The end is the vendor's time, and the probe's a pod's.
		read.Cooldown = chain.Cooldown{Account: s.account, Model: model, Hop: stored.Hop, Until: stored.Until.UTC(), NextProbe: stored.NextProbe.Add(-s.skew()).UTC()}
	}
	s.cooldowns[model] = read
	return true
}

func (s *snapshot) addReading(window string, stamp int64, text string) (sound bool) {
	var stored storedReading
	if json.Unmarshal([]byte(text), &stored) != nil || stored.UsedRatio == nil {
		return false
	}
	reading := provider.QuotaWindow{Name: window, UsedRatio: *stored.UsedRatio, ResetsAt: stored.ResetsAt.UTC(), ReadAt: time.UnixMilli(stamp).Add(-s.skew())}
	checked := quota.Sound([]provider.QuotaWindow{reading}, s.pod)
	s.readings = append(s.readings, checked...)
	return len(checked) > 0
}

func isName(text string) bool {
	return len(text) <= maxNameBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// changes are the arguments of the account script: a field, a stamp and a text for each.
type changes []any

func (c *changes) add(field string, stamp int64, value any) {
	text, _ := json.Marshal(value) // what it cannot write, no pod will read
	*c = append(*c, field, stamp, text)
}

func (c *changes) addCooldown(model string, v version, at clock) {
	var stored storedCooldown
	if cooldown := v.Cooldown; !cooldown.Until.IsZero() {
		stored = storedCooldown{Hop: cooldown.Hop, Until: cooldown.Until, NextProbe: cooldown.NextProbe.Add(at.skew())}
	}
	if stored.Until.After(time.UnixMilli(at.store).Add(cooldownLife)) {
		stored.Until = stored.Until.Add(at.skew()) // no vendor said that, but a clock that is days ahead
	}
	c.add(cooldownField+model, v.Stamp, stored)
}

func (c *changes) addReading(reading provider.QuotaWindow, at clock) {
	c.add(readingField+reading.Name, reading.ReadAt.Add(at.skew()).UnixMilli(), storedReading{UsedRatio: &reading.UsedRatio, ResetsAt: reading.ResetsAt})
}
