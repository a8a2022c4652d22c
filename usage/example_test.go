package usage_test

import (
	"fmt"
	"log"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

func ExamplePrice() {
	table, err := pricing.Load("")
	if err != nil {
		log.Fatal(err)
	}
	event := usage.Event{Timestamp: time.Date(2026, time.December, 25, 10, 0, 0, 0, time.UTC)}
	event.Hops = []usage.Attempt{{Usage: usage.Price(table, event.Timestamp, usage.Metered, []usage.Call{
		{Model: "claude-opus-5-5", Tokens: pricing.Tokens{Input: 5000, Output: 500}},
		{Model: "unlisted", Tokens: pricing.Tokens{Input: 100}},
	})}}
	event.Sum()
	fmt.Println(event.InputTokens, event.CostUSD, event.Priced)
	// Output: 5100 $0.03 false
}
