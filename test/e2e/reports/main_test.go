// Package reports tests the commands that report usage and prices, through the built launcher.
package reports

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
