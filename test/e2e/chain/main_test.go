// Package chain tests fallback, budgets, cooldowns, sessions and tasks, through the built launcher.
package chain

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
