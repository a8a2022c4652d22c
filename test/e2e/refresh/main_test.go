// Package refresh tests asking the real CLIs for their quota.
package refresh

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
