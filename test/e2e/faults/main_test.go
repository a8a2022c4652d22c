// Package faults tests kills, outages, damaged state and CLIs that misbehave, through the built launcher.
package faults

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
