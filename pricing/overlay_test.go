package pricing

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

const overlayTOML = `[models."claude-opus-5-5"]
oldest_cli = "9.0.0"

[models."gpt-6.1-sol"]
rates = [
  { from = 2027-01-01, input = 3, output = 12 },
  { from = 2027-01-01, above = 1000, input = 6, output = 18, fast = 1.5 },
]

[models."qwen3-coder"]
aliases = ["coder"]
input = 0.25
output = 1
`

func loadText(t *testing.T, text string) (*Table, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func mustLoad(t *testing.T, text string) *Table {
	t.Helper()
	table, err := loadText(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestOverlay(t *testing.T) {
	table := mustLoad(t, overlayTOML)
	newYear := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	tokens := Tokens{Input: million, CacheRead: million}
	for _, c := range []struct {
		name, model string
		on          time.Time
		tier        Tier
		want        string
		priced      bool
	}{
		{"a row without rates keeps them", "claude-opus-5-5", newYear, Tier{}, "$4.20", true},
		{"earlier days keep theirs", "gpt-6.1-sol", newYear.Add(-time.Second), Tier{}, "$2.10", true},
		{"new rates inherit none", "gpt-6.1-sol", newYear, Tier{}, "$3.00", false},
		{"a new tier", "gpt-6.1-sol", newYear, Tier{Long: true, Fast: true}, "$9.00", false},
		{"a new model by its alias", "Coder", newYear, Tier{}, "$0.25", false},
	} {
		if cost, priced := table.Cost(c.model, tokens, c.tier, c.on); cost.String() != c.want || priced != c.priced {
			t.Errorf("%s: %s, priced %t; want %s, %t", c.name, cost, priced, c.want, c.priced)
		}
	}
	if opus, _ := table.Lookup("claude-opus-5-5", newYear); opus.OldestCLI != "9.0.0" || opus.DefaultEffort != "medium" {
		t.Errorf("the merged row is %+v", opus)
	}
	if qwen, _ := table.Lookup("qwen3-coder", newYear); !slices.Equal(qwen.Efforts, Efforts()) {
		t.Errorf("a new model is capped to %v", qwen.Efforts)
	}
	if got, want := len(table.Models(newYear)), len(builtin().IDs)+1; got != want {
		t.Errorf("%d models are listed, want %d", got, want)
	}
	if cost, _ := mustLoad(t, "").Cost("gpt-6.1-sol", tokens, Tier{}, newYear); cost.String() != "$2.10" {
		t.Errorf("the overlay changed the built-in table: %s", cost)
	}
}

func TestOverlayVersionNamesItsRowsNotItsLayout(t *testing.T) {
	version := mustLoad(t, overlayTOML).Version()
	if !regexp.MustCompile(`^` + builtin().Version + `\+[0-9a-f]{8}$`).MatchString(version) {
		t.Fatalf("version %q", version)
	}
	if other := mustLoad(t, strings.Replace(overlayTOML, "0.25", "0.26", 1)).Version(); other == version {
		t.Errorf("another rate kept version %q", version)
	}
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(overlayTOML)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(overlayTOML, "\n", "\r\n"),
		"UTF-16":         string(wide),
		"Windows-1252":   "# caf\xe9\n" + overlayTOML,
		"quoted values":  strings.NewReplacer("0.25", `"$0.25"`, "1000", `"1000"`, "2027-01-01", `"2027-01-01"`).Replace(overlayTOML),
		"letter case":    strings.NewReplacer("models", "Models", "oldest_cli", "oldestCli", "input", "INPUT", "qwen", "Qwen").Replace(overlayTOML),
		"another id":     strings.Replace(overlayTOML, "claude-opus-5-5", "anthropic/claude-opus-5.5[1m]", 1),
		"with a heading": "format = 1\nversion = \"mine\"\n" + overlayTOML,
	} {
		if got := mustLoad(t, text).Version(); got != version {
			t.Errorf("%s: version %q, want %q", name, got, version)
		}
	}
}

func TestAnOverlayKeepsTheVersionThatItWasReleasedWith(t *testing.T) {
	if _, hash, _ := strings.Cut(mustLoad(t, "[models.qwen]\naliases = 'q'\nefforts = 'High'\ninput = 0.25\noutput = 1\n[models.bare]").Version(), "+"); hash != "25915b32" {
		t.Errorf("the hash is %s; events that name the old one could not be matched", hash)
	}
}

func TestOverlayWarnings(t *testing.T) {
	const perToken = `prices.toml: [models."gpt-5.6-sol"]: rates are dollars per million tokens, but these look per token, so costs and budgets count a millionth; write `
	for text, want := range map[string][]string{
		overlayTOML:                             nil,
		"[models.m]\ninput = 0\noutput = 0.001": nil,
		"[models.'gpt-5.6']\ninput = 2e-6\noutput = 1e-5\ncache_read = 1e-7\ncache_write = 2.5e-6": {
			perToken + "input = 2, output = 10, cache_read = 0.1, cache_write = 2.5",
		},
		"[models.'gpt-5.6']\nrates = [{input = 150, output = 0.0006}]": {perToken + "output = 600"},
		"\n# caf\xe9": {"prices.toml:2: bytes that are not UTF-8 were replaced, the first on this line; save the file as UTF-8"},
	} {
		var got []string
		for _, warning := range mustLoad(t, text).Warnings() {
			got = append(got, filepath.Base(warning))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestOverlayErrors(t *testing.T) {
	const row = "[models.m]\n"
	for text, want := range map[string]string{
		row + "input = = 1":                     "line 2 is not valid TOML",
		row + "inptu = 1":                       `[models."m"]: unknown key "inptu"; the keys here are`,
		row + "input = 1":                       "need both `input` and `output`",
		row + "input = -1\noutput = 1":          "input: expected dollars per million tokens",
		row + "input = \"0,5\"\noutput = 1":     `such as 1.25, not "0,5"`,
		row + "input = nan\noutput = 1":         "input: expected dollars",
		row + "input = 1\nInput = 2":            "are the same key",
		row + "input = 1\noutput = 1\nfast = 0": "fast: expected a multiplier",
		row + `efforts = ["hihg"]`:              "efforts: item 1: expected one of none, minimal",
		row + `oldest_cli = 2.1`:                "oldest_cli: expected a quoted version",
		row + `retires_api = "01/02/2027"`:      "retires_api: expected a date",
		row + `aliases = ["gpt-5.5"]`:           "already names gpt-5.5",

		row + "rates = [{input = 1, output = 1, vendor = 'x'}]": `rates[0]: unknown key "vendor"; the keys here are from, above,`,
		row + "rates = [{input = 1, output = true}]":            "rates[0].output: expected dollars",
		row + "rates = [1]":                                  "rates[0]: expected a table of keys",
		row + "cache_read = 1\ncacheRead = 2":                `"cacheRead" and "cache_read" are the same key`,
		row + "default_effort = 'hihg'":                      "default_effort: expected one of none, minimal",
		row + "aliases = ['a', 'opus']":                      "aliases: item 2: \"opus\" means another model",
		row + "note = 5":                                     "note: expected quoted text",
		row + "id = 'other'":                                 `unknown key "id"`,
		"models = 5":                                         "models: expected a table of keys",
		"models.m = 5":                                       `[models."m"]: expected a table of keys`,
		row + "rates = [{above = 5, input = 1, output = 1}]": "need base rates",
		row + "rates = [{input = 1, output = 1}, {input = 2, output = 2}]": "one set of base rates",
		"[models.gpt-6.1-sol]\ninput = 1":                                  "with the quotes",
		"[models.opus]\ninput = 1":                                         "use the full id",
		"[models.\"gpt-5.6\"]\n[models.\"gpt-5.6-sol\"]":                   "another row also names gpt-5.6-sol",
		"format = 2":                             "reads format 1, not 2",
		"a = " + strings.Repeat("{a = \n", 5000): "nested too deeply",
		strings.Repeat("#\n", maxOverlayBytes):   "over the limit of 1 MiB",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "prices.toml") {
			t.Errorf("%.60q: got %v, want the file's name and %q", text, err, want)
		}
	}
	if _, err := Load(filepath.Join(t.TempDir(), "absent.toml")); err == nil || !strings.Contains(err.Error(), "absent.toml") {
		t.Errorf("a missing file: %v", err)
	}
}

func FuzzOverlay(f *testing.F) {
	f.Add(overlayTOML)
	f.Add("[[models.\"gpt-5.6\".rates]]\ninput = 1e6\noutput = 0\nfast = 100\n")
	f.Fuzz(func(t *testing.T, text string) {
		table := &Table{}
		if table.lay(text) != nil {
			return
		}
		now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
		for id := range table.overlay {
			model, known := table.Lookup(id, now)
			cost, _ := table.Cost(id, Tokens{Input: 1e12, Output: 1e12}, Tier{Long: true, Fast: true}, now)
			if !known || cost < 0 || len(model.Rates) > 2 || model.Priced && model.Rates[0].Above != 0 {
				t.Fatalf("%q is %+v, costing %s", id, model, cost)
			}
		}
	})
}
