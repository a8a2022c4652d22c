package codex

import (
	"math"
	"time"

	"rig.internal/launcher/provider/internal/skim"
)

// counts is what a token_usage_record or a token_count says of a response. Its slices point into the line.
type counts struct {
	at       time.Time // zero if the line has none
	model    []byte
	usage    tokenUsage
	hasUsage bool
	total    int64 // the thread's tokens so far
	limits   []byte
}

// skimCounts is for reading years of rollouts, in which a decoder would spend most of the time on these lines.
func skimCounts(line []byte) (c counts) {
	r := skim.New(line)
	for name := range r.Members {
		switch string(name) {
		case "timestamp":
			_ = c.at.UnmarshalText(r.Word()) // it stays zero
		case "payload":
			c.skimPayload(r)
		}
	}
	return c
}

func (c *counts) skimPayload(r *skim.Reader) {
	for name := range r.Members {
		if string(name) == "info" {
			for name := range r.Members {
				c.skimMember(name, r)
			}
		} else {
			c.skimMember(name, r)
		}
	}
}

func (c *counts) skimMember(name []byte, r *skim.Reader) {
	switch string(name) {
	case "model":
		c.model = r.Word()
	case "usage", "last_token_usage":
		c.usage, c.hasUsage = skimUsage(r)
	case "thread_token_usage", "total_token_usage":
		sum, _ := skimUsage(r)
		c.total = int64(sum.Input) + int64(sum.Output)
	case "rate_limits":
		c.limits = r.Value()
	}
}

// skimUsage is not sound unless it finds counts, and each is a whole number that fits.
func skimUsage(r *skim.Reader) (used tokenUsage, sound bool) {
	found, fit := false, true
	for name := range r.Members {
		var field *uint32
		switch string(name) {
		case "input_tokens":
			field = &used.Input
		case "cached_input_tokens":
			field = &used.Cached
		case "cache_write_input_tokens":
			field = &used.Written
		case "output_tokens":
			field = &used.Output
		default:
			continue
		}
		digits := r.Value()
		count := skim.New(digits).Count()
		*field, found = uint32(count), true // a thread's total may wrap, and still tells one moment from the next
		fit = fit && count <= math.MaxUint32 && (count > 0 || string(digits) == "0")
	}
	return used, found && fit
}

// itemKindOf returns the kind of an item_completed line's item. It stops at once for the bulky items, which have none.
func itemKindOf(line []byte) string {
	r := skim.New(line)
	for _, member := range []string{"payload", "item"} {
		for name := range r.Members {
			if string(name) == member {
				break
			}
		}
	}
	for name := range r.Members {
		switch string(name) {
		case "kind":
			return r.Text()
		case "type":
			switch string(r.Word()) {
			case "CommandExecution", "FileChange", "Reasoning", "AgentMessage", "UserMessage":
				return ""
			}
		}
	}
	return ""
}
