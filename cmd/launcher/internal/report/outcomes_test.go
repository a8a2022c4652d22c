package report

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rig.internal/launcher/usage"

	"github.com/google/go-cmp/cmp"
)

const cleanOutcomes = "repo,issue,merged,hours\nacme/shop,1,yes,1.5\nacme/shop,2,no,1234.25\nacme/shop,3,,\n"

func savedOutcomes() map[string]string {
	return map[string]string{
		"semicolons and decimal commas": "repo;issue;merged;hours\r\nacme/shop;1;WAHR;1,5\r\nacme/shop;2;FALSCH;1.234,25\r\nacme/shop;3;;\r\n",
		"a title, gaps and a sum":       "\ufeffResults by repo, issue\n,,,\n" + strings.Replace(cleanOutcomes, "\nacme/shop,2", "\n\n,,,\nacme/shop,2", 1) + "Total,,1,1235.75\n",
		"sep=":                          "sep=|\n" + strings.ReplaceAll(cleanOutcomes, ",", "|"),
		"tabs in UTF-16":                utf16LE(strings.ReplaceAll(cleanOutcomes, ",", "\t")),
		"other spellings":               ",Repository, Issue #, merged, hours,\n,Acme/Shop, #1, TRUE, \"1.50\",\n,acme/shop, 2.0, 0, \"1,234.25\"\n,acme/shop,3,N/A,-",
		"pasted twice":                  cleanOutcomes + cleanOutcomes,
		"JSON Lines": `{"repo":"acme/shop","issueNumber":1,"merged":true,"hours":1.5}` + "\n\n" +
			`{"repo":"acme/shop","issueNumber":"2","merged":"no","hours":"1234.25"}` + "\n" + `{"repo":"acme/shop","issueNumber":3,"merged":null}`,
		"a JSON array": `[{"repo":"acme/shop","issue":1,"merged":1,"hours":1.5}, {"repo":"acme/shop","issue":2,"merged":0,"hours":1234.25}, {"repo":"acme/shop","issue":3}]`,
	}
}

func TestSavedOutcomesReadAsCleanOnes(t *testing.T) {
	files := savedOutcomes()
	files["clean"] = cleanOutcomes
	for name, text := range files {
		o, err := parseOutcomes([]byte(text), "")
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		got := fmt.Sprint(o.success, o.measures)
		for i, row := range o.rows {
			got += fmt.Sprintf(" %s %v %v", row.id, row.success, o.measuresOf(i))
		}
		if want := "merged[hours] acme/shop#1 1 [1.5] acme/shop#2 0 [1234.25] acme/shop#3 NaN [NaN]"; got != want {
			t.Errorf("%s: %s\nwant %s", name, got, want)
		}
	}
}

func TestOutcomesErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"issue,merged\n1,yes":                              "add a column runId, or task, or both repo and issue",
		"title\ntask;merged;hours\na;yes;1,234":            `line 3: hours "1,234" is ambiguous`,
		"task;merged;hours\na;yes;1.234":                   `line 2: hours "1.234" is ambiguous`,
		"task;hours\na;1,5\nb;2.5":                         `line 3: hours "2.5" does not fit the decimal mark ','`,
		"task,merged,hours\na,yes,1,5":                     "line 2 has 4 cells under 3 headings",
		"task,merged\na,yes\nb,maybe":                      `column "merged" decides success, but line 3 has "maybe"`,
		"task,merged\na,2":                                 "but line 2 has 2",
		"task,built,passed\na,yes,no":                      "any of built, passed could mean success; choose one with --success",
		"task,merged\na,yes\n\na,no":                       "lines 2 and 4 give different results for task a",
		"task,merged,Merged\na,yes,no":                     `two columns are named "Merged"`,
		"repo,issue,merged\nr,x,yes":                       `line 2: issue "x" is not an issue number`,
		"task,merged\n\"a,yes\nb,no":                       "line 2: extraneous or missing",
		`{"task":"a"}` + "\n\n" + `{"task":`:               "line 3: expected a JSON object",
		"PK\x03\x04":                                       "save the sheet as CSV",
		"task,a\n" + strings.Repeat(" ", maxOutcomesBytes): "over the limit of 32 MiB",

		"task" + strings.Repeat(",a", maxColumns-1) + strings.Repeat("\nt", maxCells/maxColumns+1): "over the limit of 5,000,000 cells",
	} {
		if _, err := parseOutcomes([]byte(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
	if _, err := parseOutcomes([]byte(cleanOutcomes), "passed"); err == nil || !strings.Contains(err.Error(), "they are merged, hours") {
		t.Errorf("an unknown --success: %v", err)
	}
}

func TestJoin(t *testing.T) {
	task := func(name string, day int) func(*usage.Event) {
		return func(e *usage.Event) { e.Task, e.Timestamp = name, noon(day) }
	}
	noHop := func(e *usage.Event) { e.Hop, e.Hops = "", nil }
	input := jsonLines(
		run("1", "", "", 0, task("retried", 1), noHop),
		run("2", "opus", "high", 10*cent, task("retried", 2)), // before --since, yet part of the work
		run("3", "opus", "high", 20*cent, task("retried", 10)),
		run("4", "opus", "high", 40*cent, task("retried", 10)), // has a row of its own
		run("5", "opus", "high", 80*cent, task("open", 10)),
		run("6", "sonnet", "high", cent, task("shared", 10)),
		run("7", "opus", "high", 2*cent, task("shared", 11)),
		run("8", "opus", "", 4*cent, task("no-effort", 10)),
		run("9", "opus", "high", 8*cent, task("old", 1)),
		run("10", "opus", "high", 16*cent),
	)
	outcomes := writeFile(t, "o.csv", "runId,task,merged,rounds,comment\n,retried,yes,1,fine\n4,retried,no,4\n,open,,\n,shared,yes,\n,no-effort,no,\n,old,yes,\n,lost,yes,\n")
	d := compute(t, input, Options{OutcomesFile: outcomes, Since: "2026-12-05"})
	wantRows(t, d.Outcomes.Cells, "model effort count runs judged successes costUsd costPerSuccessUsd means thin",
		"opus  1 1 1 0 0.04 <nil> map[rounds:<nil>] true",
		"opus high 3 5 2 1 1.5 0.7 map[rounds:2.5] true",
		"opus + sonnet high 1 2 1 1 0.03 0.03 map[rounds:<nil>] true")
	wantRows(t, d.Outcomes.Unmatched, "line work", "8 task lost")
	d.wantNote(t, "ended outside the dates: the work in 1 row")
	d.wantNote(t, "No outcome is given for 1 run, costing $0.16.")
	d.wantNote(t, `as text: comment (line 2 has "fine")`)
}

func TestWilsonInterval(t *testing.T) {
	for _, c := range []struct {
		successes, judged int64
		low, high         float64
	}{{0, 10, 0, 0.2775}, {5, 10, 0.2366, 0.7634}, {1, 1, 0.2065, 1}, {81, 263, 0.2553, 0.3662}} {
		_, low, high := (&cell{successes: c.successes, judged: c.judged}).rate()
		if math.Abs(low-c.low) > 1e-4 || math.Abs(high-c.high) > 1e-4 {
			t.Errorf("%d of %d: %v to %v, want %v to %v", c.successes, c.judged, low, high, c.low, c.high)
		}
	}
}

func FuzzOutcomes(f *testing.F) {
	for _, text := range savedOutcomes() {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		o, err := parseOutcomes(data, "")
		if err != nil {
			return
		}
		for _, row := range o.rows {
			if row.id == (workID{}) || len(o.values) != len(o.rows)*len(o.measures) || row.success != 0 && row.success != 1 && !math.IsNaN(row.success) {
				t.Fatalf("row %+v under %q", row, o.measures)
			}
		}
	})
}

func TestASheetInWindows1252IsReadWithANote(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.csv")
	if err := os.WriteFile(path, []byte("task,merged\r\ncaf\xe9,yes\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	o, err := loadOutcomes(path, "")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"task café", path + ":2: bytes that are not UTF-8 were read as Windows-1252, the first on this line; save the file as UTF-8."}
	if diff := cmp.Diff(want, append([]string{o.rows[0].id.String()}, (&join{outcomes: o}).notes()...)); diff != "" {
		t.Error(diff)
	}
}
