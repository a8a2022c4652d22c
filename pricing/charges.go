package pricing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Charges is what a vendor, or one of its models, charges besides the rates of tokens.
type Charges struct {
	// WebSearch is the fee for a thousand searches.
	WebSearch *USD `toml:"web_search"`
	// Factors multiply the cost of the tokens that were served on a term, such as "inference_geo=us".
	Factors map[string]USD `toml:"factors"`
}

// over returns c, with what it leaves out taken from base.
func (c Charges) over(base Charges) Charges {
	factors := map[string]USD{}
	maps.Copy(factors, base.Factors)
	maps.Copy(factors, c.Factors)
	return Charges{WebSearch: cmp.Or(c.WebSearch, base.WebSearch), Factors: factors}
}

func (c Charges) check() error {
	for _, term := range slices.Sorted(maps.Keys(c.Factors)) {
		if !strings.Contains(term, "=") || term != strings.ToLower(term) {
			return fmt.Errorf("factors: %w", expected(`a quoted term in lower case, such as "service_tier=flex"`, term))
		}
		if c.Factors[term] > maxFast {
			return fmt.Errorf("factors: %s: %w", term, expected("a multiplier from 0 to 100", c.Factors[term].Decimal()))
		}
	}
	return nil
}

// Charges returns a model's own charges, and its vendor's where it has none.
func (t *Table) Charges(model string) Charges {
	vendor := t.Vendor(model)
	listed, _ := builtinVendors()
	found := t.orZero().vendors[vendor].over(listed[vendor])
	if row := t.find(model); row != nil {
		found = row.Charges.over(found)
	}
	return found
}

// Searches returns the fee for so many web searches, and whether it is known.
func (c Charges) Searches(count int64) (fee USD, priced bool) {
	if c.WebSearch == nil || count < 0 {
		return 0, count == 0
	}
	if fee, fits := c.WebSearch.scale(count, 1000); fits {
		return fee, true
	}
	return 0, false
}

// OnTerm returns what a cost comes to on a term. If that is not known, the cost stays as it is.
func (c Charges) OnTerm(cost USD, term string) (adjusted USD, priced bool) {
	factor, known := c.Factors[term]
	if adjusted, fits := cost.scale(int64(factor), int64(Dollar)); known && fits {
		return adjusted, true
	}
	return cost, false
}

// RegionTerm returns the term that a Bedrock id with a region stands for, such as "bedrock_region=eu", or else "".
func RegionTerm(id string) string {
	id = strings.ToLower(strings.TrimSpace(id))
	region, rest, _ := strings.Cut(id[strings.LastIndexByte(id, '/')+1:], ".")
	if !strings.HasPrefix(rest, Anthropic+".") && !strings.HasPrefix(rest, OpenAI+".") {
		return ""
	}
	return "bedrock_region=" + region
}

// readVendors reads the tables under [vendors].
func readVendors(tables map[string]any) (map[string]Charges, error) {
	vendors := map[string]Charges{}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		var charges Charges
		if err := cmp.Or(decodeTable(tables[name], &charges), charges.check()); err != nil {
			return nil, fmt.Errorf("[vendors.%s]: %w", name, err)
		}
		vendors[strings.ToLower(name)] = charges
	}
	return vendors, nil
}
