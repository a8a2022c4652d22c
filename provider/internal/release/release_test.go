package release

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
)

func TestVersionIsCachedWhileItMayHold(t *testing.T) {
	dir := t.TempDir()
	command, probes := filepath.Join(dir, "cli"), filepath.Join(dir, "probes")
	request := provider.Request{Cache: filepath.Join(dir, "cache")}
	install := func(script string) {
		if err := os.WriteFile(command, []byte("#!/bin/sh\nprintf x >>'"+probes+"'\n"+script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	ask := func(ctx context.Context, what, want string, wantProbes int) error {
		t.Helper()
		got, err := Version(ctx, request, command, nil)
		count, _ := os.ReadFile(probes)
		if diff := cmp.Diff([]any{want, wantProbes}, []any{got, len(count)}); diff != "" {
			t.Errorf("%s: version and probes (-want +got):\n%s", what, diff)
		}
		return err
	}
	canceled, cancel := context.WithCancel(t.Context())
	cancel()

	install(`echo "tool $1 2.1.9 (CLI)"`)
	_ = ask(canceled, "canceled", "", 0)
	_ = ask(t.Context(), "first", "2.1.9", 1)
	_ = ask(t.Context(), "again", "2.1.9", 1)

	files, _ := filepath.Glob(filepath.Join(request.Cache, "*"))
	if err := os.Chtimes(files[0], time.Time{}, time.Now().Add(-versionMaxAge-time.Minute)); err != nil {
		t.Fatal(err)
	}
	_ = ask(t.Context(), "expired", "2.1.9", 2)

	install(`echo "tool $1 2.1.10 (CLI)"`)
	_ = ask(t.Context(), "upgraded", "2.1.10", 3)

	install("echo 1.0; echo broken >&2; exit 1")
	_ = ask(t.Context(), "failing", "", 4)
	if err := ask(t.Context(), "still failing", "", 5); err == nil || !strings.Contains(err.Error(), "broken") {
		t.Errorf("a failed probe gives %v", err)
	}
}

func FuzzFindVersion(f *testing.F) {
	for _, seed := range []string{"2.1.358 (Claude Code)", "codex-cli 0.177.3-alpha.1\r\n", "tmux 3.3a", "v1.", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		version := findVersion(text)
		if !strings.Contains(text, version) || findVersion(version+"\n") != version {
			t.Errorf("%q gives %q, which the cache would not give back", text, version)
		}
	})
}
