// Package e2e tests the built launcher on the real CLIs and the stand-in API.
package e2e

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
