// Package codex tests Codex and its device login, through the built launcher.
package codex

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
