// Package serve tests `launcher serve` and its run API, through the built launcher.
package serve

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
