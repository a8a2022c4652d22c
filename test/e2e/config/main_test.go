// Package config tests how configs load, and `launcher check`, through the built launcher.
package config

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
