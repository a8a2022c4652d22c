// Package claude tests Claude Code, in print mode and in a terminal, through the built launcher.
package claude

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
