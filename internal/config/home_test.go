package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestExpandHome(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ path, home, want string }{
		{"~", "/home/a", "/home/a"},
		{"~/src", "/home/a/", "/home/a/src"},
		{"~/src", "/", "/src"},
		{"~/src", "", "~/src"},
		{"~bob/src", "/home/a", "~bob/src"},
		{"src/~/a", "/home/a", "src/~/a"},
	} {
		if got := ExpandHome(test.path, test.home); got != test.want {
			t.Errorf("ExpandHome(%q, %q) = %q, want %q", test.path, test.home, got, test.want)
		}
	}
}

func TestEveryPathOfACharacterExpands(t *testing.T) {
	t.Parallel()
	const text = `workDir: HOME/src
mcpServers:
  files: {command: HOME/bin/files, args: [~/remote], env: {ROOT: HOME/data}}
llm:
  command: HOME/bin/claude
  providers:
    codex-cli: {command: HOME/bin/codex, env: {CODEX_DIR: HOME/.codex-b, GONE: null}}
  profiles:
    deep: {command: HOME/a, providers: {codex-cli: {command: HOME/b}}}`
	got := mustLoad(t, "c.yaml", strings.ReplaceAll(text, "HOME", "~"))
	got.ExpandHome("/home/a")
	if diff := cmp.Diff(mustLoad(t, "c.yaml", strings.ReplaceAll(text, "HOME", "/home/a")), got, ignorePlaces); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
