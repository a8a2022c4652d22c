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

// The index finds rows by their layout and swallows errors, so this reads the
// whole file as TOML and compares.
func TestIndexAgreesWithAWholeParse(t *testing.T) {
	document, err := decodeTOML(builtinTOML)
	if err != nil {
		t.Fatal(err)
	}
	if err := checkFormat(document["format"]); err != nil || document["version"] != builtin().version {
		t.Errorf("format: %v; version %v, indexed as %q", err, document["version"], builtin().version)
	}
	rows, err := asTable(document["models"])
	if err != nil || len(rows) != len(builtin().ids) {
		t.Fatalf("%d models, %d indexed: %v", len(rows), len(builtin().ids), err)
	}
	for id, value := range rows {
		want := &Model{ID: id}
		row, _ := asTable(value)
		if err := want.apply(row); err != nil {
			t.Errorf("%s: %v", id, err)
		}
		for _, name := range append([]string{id}, want.Aliases...) {
			if diff := cmp.Diff(want, builtin().find(Normalize(name))); diff != "" {
				t.Errorf("%s (-parsed +indexed):\n%s", name, diff)
			}
		}
		if want.Vendor != vendorByName(id) || want.DefaultEffort != "" && !slices.Contains(want.Efforts, want.DefaultEffort) {
			t.Errorf("%s: vendor %q, default effort %q of %v", id, want.Vendor, want.DefaultEffort, want.Efforts)
		}
	}
}

func TestVersionChangesWithTheRates(t *testing.T) {
	rates := map[string][]Rates{}
	for name, row := range builtin().rows {
		rates[name] = row().Rates
	}
	canonical, err := json.Marshal(rates)
	if err != nil {
		t.Fatal(err)
	}
	version, sum := builtin().version, fmt.Sprintf("%x", sha256.Sum256(canonical))[:16]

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
		x := newIndex(builtinTOML)
		x.find("claude-opus-5-5")
		x.find("gpt-6.1-sol")
	}
}
