//go:build system

// Package system holds the tests that need root or system packages; run them
// with `make test-system`.
package system

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
