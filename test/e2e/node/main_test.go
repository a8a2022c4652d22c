// Package node tests the Node client against `launcher serve`, through the built launcher.
package node

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
