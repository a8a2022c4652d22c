// Package runs tests the commands that show what a run did, through the built launcher.
package runs

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
