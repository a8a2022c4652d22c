// Package environment tests what a hop's children are given, and the launchers that they start.
package environment

import (
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
)

const (
	opus   = "claude-opus-5-5"
	sonnet = "claude-sonnet-5-5"
	sol    = "gpt-6.1-sol"
)

func TestMain(m *testing.M) { harness.Main(m) }

// newWorld has the launcher on the PATH of tools.
func newWorld(t *testing.T) *harness.World {
	t.Helper()
	t.Parallel()
	w := harness.New(t)
	w.Link("launcher", harness.Launcher(t))
	return w
}

// savedEnv reads what `env > FILE` wrote in the workdir.
func savedEnv(w *harness.World, file string) map[string]string {
	w.T.Helper()
	values := map[string]string{}
	for line := range strings.Lines(w.Read("work/" + file)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		values[name] = value
	}
	return values
}
