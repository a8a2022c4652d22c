package setup

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/test/fuzzfile"
)

// FuzzParentFile holds that a file is refused by name, or else gives an environment that a child can be started with.
func FuzzParentFile(f *testing.F) {
	for _, config := range []string{"llm: {provider: claude-cli, env: {PATH: '/hop:${PATH}', GH_TOKEN: null}}", "llm: {provider: codex-cli, model: gpt-6.1-sol}"} {
		outer := resolve(f, f.TempDir(), config, "PATH=/bin", "GH_TOKEN=a", "LAUNCHER_MODEL=a-model")
		_, request := nestingRequest(f, outer)
		f.Add(fuzzfile.File{Path: Lookup(request.Environ, parentVariable)}.Content(f))
	}
	f.Add([]byte(`{"runId":"a","environ":{"OWN=b":"c"}}`))
	f.Add([]byte(`{"runId":"a","environ":{"A":"\u0000"}}`))
	file := fuzzfile.At(f, filepath.Join(f.TempDir(), "parent.json"))
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, content)
		ofTool := []string{parentVariable + "=" + file.Path, "OWN=tool", "PATH=/shell:/hop:/bin", "CLAUDECODE=1"}
		m := &Machine{environ: slices.Clone(ofTool)}
		if err := m.inherit(); err != nil {
			if !strings.Contains(err.Error(), file.Path) || !slices.Equal(m.environ, ofTool) || m.ParentRunID() != "" {
				t.Errorf("refused with %q, which left %q", err, m.environ)
			}
			return
		}
		if m.ParentRunID() == "" || len(asMap(m.environ)) != len(m.environ) || strings.Contains(strings.Join(m.environ, ""), "\x00") {
			t.Errorf("run %q left %q", m.ParentRunID(), m.environ)
		}
		if isToolsOwn := m.parent.Given["OWN"] == "" && !m.parent.isSetByCLI("OWN"); isToolsOwn && m.Getenv("OWN") != "tool" {
			t.Errorf("the tool's own variable is lost in %q", m.environ)
		}
	})
}
