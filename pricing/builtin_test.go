package pricing

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryBuiltInFileIsListedAndReads(t *testing.T) {
	x, err := readIndex()
	if err != nil {
		t.Fatal(err)
	}
	files, err := os.ReadDir("models")
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, file := range files {
		ids = append(ids, strings.TrimSuffix(file.Name(), ".toml"))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(x.IDs))); diff != "" {
		t.Errorf("-files +listed in models.toml:\n%s", diff)
	}
	for alias, id := range x.Aliases {
		if slices.Contains(ids, alias) || !slices.Contains(ids, id) {
			t.Errorf("the alias %s = %s must be no model's id, and must name one", alias, id)
		}
	}
	for _, id := range x.IDs {
		model, err := x.readModel(id)
		if err != nil {
			t.Errorf("%s: %v", id, err)
			continue
		}
		for _, name := range append([]string{id}, model.Aliases...) {
			if diff := cmp.Diff(model, builtin().find(Normalize(name))); diff != "" {
				t.Errorf("%s (-read +found):\n%s", name, diff)
			}
		}
		if model.Vendor != vendorByName(id) || model.DefaultEffort != "" && !slices.Contains(model.Efforts, model.DefaultEffort) {
			t.Errorf("%s: vendor %q, default effort %q of %v", id, model.Vendor, model.DefaultEffort, model.Efforts)
		}
		if fixes := perMillion(model.Rates); len(fixes) > 0 {
			t.Errorf("%s has rates that look per token: %v", id, fixes)
		}
	}
}

func TestVersionChangesWithTheRates(t *testing.T) {
	if _, err := builtinVendors(); err != nil {
		t.Fatal(err)
	}
	rates := map[string][]any{}
	for name := range builtin().rows {
		rates[name] = []any{builtin().find(name).Rates, new(Table).Charges(name)}
	}
	canonical, err := json.Marshal(rates)
	if err != nil {
		t.Fatal(err)
	}
	version, sum := builtin().Version, fmt.Sprintf("%x", sha256.Sum256(canonical))[:16]

	listed, err := os.ReadFile("testdata/versions.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listed)) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] == version {
			if fields[1] != sum {
				t.Fatalf("the rates changed, but models.toml still says version %q: give it a new one", version)
			}
			return
		}
	}
	t.Fatalf("version %q is new: add the line %q to testdata/versions.txt", version, version+" "+sum)
}

// BenchmarkStartUp is what one run pays: the index, and the rows of two hops.
func BenchmarkStartUp(b *testing.B) {
	for b.Loop() {
		x, _ := readIndex()
		x.find("claude-opus-5-5")
		x.find("gpt-6.1-sol")
	}
}
