package pricing_test

import (
	"fmt"
	"log"
	"time"

	"rig.internal/launcher/pricing"
)

func Example() {
	table, err := pricing.Load("")
	if err != nil {
		log.Fatal(err)
	}
	on := time.Date(2026, time.December, 25, 0, 0, 0, 0, time.UTC)
	request := pricing.Tokens{Input: 1000, CacheRead: 2000, Output: 50}
	for _, model := range []string{"gpt-6.1-sol", "my-own-model"} {
		tier := pricing.Tier{Long: table.IsLong(model, request, on)}
		fmt.Println(table.Cost(model, request, tier, on))
	}
	// Output:
	// $0.0027 true
	// $0.00 false
}
