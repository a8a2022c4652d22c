// Package roles tests, through the built launcher, that what a run is given holds on every hop and resume.
package roles

import (
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

const opus, sol = "claude-opus-5-5", "gpt-6.1-sol"

func TestMain(m *testing.M) { harness.Main(m) }

func lastRequest(w *harness.World) standin.Request {
	requests := w.MainRequests()
	return requests[len(requests)-1]
}
