package doctor

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/internal/setup"
)

func TestTestedVersionsAreThePinnedOnes(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("../../../../tools/package.json")
	if err != nil {
		t.Fatal(err)
	}
	var pins struct{ Dependencies, DevDependencies map[string]string }
	if err := json.Unmarshal(data, &pins); err != nil {
		t.Fatal(err)
	}
	want := map[string][]string{
		"claude": {
			strings.TrimPrefix(pins.DevDependencies["claude-code-fleet"], "npm:@anthropic-ai/claude-code@"),
			pins.Dependencies["@anthropic-ai/claude-code"],
		},
		"codex": {pins.Dependencies["@openai/codex"]},
	}
	catalog, err := setup.Catalog(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range catalog.Providers {
		traits := p.Traits()
		if diff := cmp.Diff(want[traits.Family], traits.TestedVersions); diff != "" {
			t.Errorf("update the TestedVersions of %s (-tools/package.json +traits):\n%s", traits.Name, diff)
		}
	}
}

func TestOnlyAVersionOutsideThoseTestedGetsANote(t *testing.T) {
	t.Parallel()
	tested := []string{"2.1.281", "2.1.358"}
	for version, want := range map[string]string{"99.0.0": "newer", "1.0.0": "older", tested[0]: "", tested[1]: "", "": ""} {
		if got := strings.Join(versionNotes(tested, version), ""); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: note %q, want %q", version, got, want)
		}
	}
}

func TestProbeReadsTheConductorsAnswer(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{200: "ok", 405: "ok", 404: "warning", 302: "warning", 401: "error", 503: "error"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodHead || r.URL.Path != "/base/api/events" {
				t.Errorf("got %s %s", r.Method, r.URL)
			}
			w.WriteHeader(status)
		}))
		base := &url.URL{Scheme: "http", User: url.UserPassword("me", "hunter"), Host: server.Listener.Addr().String(), Path: "/base"}
		address, warning, err := probe(t.Context(), base)
		server.Close()
		got := "ok"
		if err != nil {
			got = "error"
		} else if warning != "" {
			got = "warning"
		}
		if got != want || address != server.URL+"/base" {
			t.Errorf("%d: %s at %s, want %s", status, got, address, want)
		}
	}
}

func TestTryWritingLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := tryWriting(filepath.Join(dir, "not", "yet")); err != nil {
		t.Error(err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("left %v", entries)
	}
}
