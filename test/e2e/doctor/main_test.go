// Package doctor tests `launcher doctor`, through the built launcher.
package doctor

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
