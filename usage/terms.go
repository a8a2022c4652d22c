package usage

import (
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
)

// A server chooses the words of a term, and they end up in the event.
const (
	maxTerms      = 8
	maxTermLength = 64
)

// standardValues are what servers call the list price.
var standardValues = []string{"", "global", "not_available", "standard", "default", "auto", "on_demand"}

// tierOf says how a call was served, with no counts.
func tierOf(call Call, table *pricing.Table, on time.Time) TierUsage {
	tier := TierUsage{Long: !call.Summed && table.IsLong(call.Model, call.Tokens, on), Fast: call.Fast}
	var others []string
	for _, term := range pricedTerms(call.Terms) {
		// Anthropic's priority tier is no faster speed, but capacity at a contract's price.
		isPriority := term == "service_tier=priority" && table.Vendor(call.Model) != pricing.Anthropic
		if isPriority || term == "service_tier=fast" || term == "speed=fast" {
			tier.Fast = true
		} else {
			others = append(others, term)
		}
	}
	tier.Terms = strings.Join(others, ",")
	return tier
}

// pricedTerms returns the terms of some lists that change a price: sorted, in lower case, and each once.
func pricedTerms(lists ...string) []string {
	var terms []string
	for _, list := range lists {
		for term := range strings.SplitSeq(list, ",") {
			term = strings.Map(plainRune, strings.ToLower(strings.TrimSpace(term)))
			if value := term[strings.IndexByte(term, '=')+1:]; !slices.Contains(standardValues, value) {
				terms = append(terms, term[:min(len(term), maxTermLength)])
			}
		}
	}
	slices.Sort(terms)
	terms = slices.Compact(terms)
	return terms[:min(len(terms), maxTerms)]
}

func plainRune(r rune) rune {
	if r <= ' ' || r > '~' {
		return '_'
	}
	return r
}
