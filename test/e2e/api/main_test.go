// Package api tests the providers that call a model API without a CLI, through the built launcher.
package api

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
