// Package traces tests the export of traces, through the built launcher.
package traces

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
