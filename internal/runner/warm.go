package runner

import (
	"github.com/go-json-experiment/json"

	"rig.internal/launcher/usage"
)

// Warm has the JSON library learn the types that every run writes, which another
// core can do while the config is read.
func Warm() {
	attempt := usage.Attempt{Usage: make([]usage.ModelUsage, 1)}
	for _, value := range []any{
		entry{Begun: &begun{}, Launched: &launched{Record: attempt}, Checkpoint: &checkpoint{}},
		LiveEvent{},
		entry{Settled: &settled{}, Ended: &Result{}},
	} {
		_, _ = json.Marshal(value) // the output is of no use
	}
}
