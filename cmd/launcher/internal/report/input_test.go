package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode/utf16"

	"rig.internal/launcher/usage"
)

func utf16LE(text string) string {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return string(wide)
}

// wrappings holds one event in each form that it is met in.
func wrappings() map[string]string {
	event := fallbackRun("a")
	bare := strings.TrimSpace(jsonLines(event))
	logged := `{"level":"info","ts":"2026-12-10T12:00:00Z","msg":"run ended",` + bare[1:]
	const stamp = "2026-12-10T12:00:00.123456789Z "
	indented, _ := json.MarshalIndent(event, "", "  ")
	docker := func(text string) string {
		quoted, _ := json.Marshal(text)
		return `{"log":` + string(quoted) + `,"stream":"stderr","time":"2026-12-10T12:00:00Z"}` + "\n"
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zipper, bare)
	zipper.Close()
	return map[string]string{
		"a ledger":       bare + "\n",
		"a log":          "starting\n" + `{"level":"warn","msg":"cannot post TOKEN_USAGE","event":"x"}` + "\n\xff\x00\n" + logged + "\n",
		"kubectl":        "[pod/dev-0/agent] " + stamp + logged + "\n",
		"CRI":            stamp + "stderr F " + logged + "\n",
		"CRI, split":     stamp + "stderr P " + logged[:90] + "\n" + stamp + "stdout F other\n" + stamp + "stderr P " + logged[90:200] + "\n" + stamp + "stderr F " + logged[200:] + "\n",
		"Docker, split":  docker(logged[:90]) + docker(logged[90:]+"\n"),
		"a result":       `{"type":"RESULT","text":"done","event":` + bare + "}\n",
		"an array":       "[" + bare + "," + bare + "]",
		"indented":       string(indented),
		"BOM and CRLF":   "\ufeff" + bare + "\r\n\r\n",
		"UTF-16":         utf16LE(bare + "\r\n"),
		"gzip":           zipped.String(),
		"an export":      strings.NewReplacer(`:1000,`, `:"1000",`, `:7,`, `:7.0,`, "T12:00:00Z", " 13:00:00+0100").Replace(bare),
		"a basic format": strings.Replace(bare, `"cacheReadTokens":7,"cacheCreationTokens":5,`, "", 1),
	}
}

func TestEveryFormOfInputIsOneEvent(t *testing.T) {
	var files []string
	for name, text := range wrappings() {
		t.Run(name, func(t *testing.T) {
			d := compute(t, text, Options{})
			wantRows(t, d.Rows, "runs costUsd cacheReadTokens", "1 0.55 7")
			if len(d.Notes) > 0 {
				t.Errorf("notes: %q", d.Notes)
			}
		})
		files = append(files, writeFile(t, "events", text))
	}
	wantRows(t, compute(t, "", Options{Files: files}).Rows, "runs costUsd", "1 0.55")
}

func TestWhatIsLeftOutIsSaid(t *testing.T) {
	good := jsonLines(run("good", "m", "", cent))
	bad := func(change func(*usage.Event)) string {
		event := run("bad", "m", "", cent)
		change(&event)
		return jsonLines(event)
	}
	const damaged = "damaged or over 16 MiB: 1 line (stdin:2)"
	for name, c := range map[string]struct{ line, note string }{
		"cut short":          {good[:200] + "\n", damaged},
		"too long":           {strings.Repeat("x", maxLineBytes+1) + "\n", damaged},
		"a negative cost":    {jsonLines(run("bad", "m", "", -cent)), damaged},
		"totals beside hops": {bad(func(e *usage.Event) { e.CostUSD++ }), damaged},
		"no time":            {strings.Replace(bad(func(*usage.Event) {}), "timestamp", "other", 1), damaged},
		"a newer schema":     {bad(func(e *usage.Event) { e.SchemaVersion++ }), "newer schema: 1 event (stdin:2)"},
		"no id":              {`{"type":"TOKEN_USAGE","agentId":"a","costUsd":3}` + "\n", "for want of an eventId"},
		"another copy":       {jsonLines(run("good", "m", "", 2*cent)), "other figures: 1 event (stdin:2)"},
	} {
		t.Run(name, func(t *testing.T) {
			d := compute(t, good+c.line+jsonLines(run("after", "m", "", cent)), Options{})
			wantRows(t, d.Rows, "runs costUsd", "2 0.02")
			d.wantNote(t, c.note)
		})
	}
	compute(t, "no events here\n", Options{}).wantNote(t, "No event was found in 1 file (stdin)")
}

func TestAnEventWithoutHopsKeepsItsTotals(t *testing.T) {
	event := run("a", "m", "", 7*cent)
	event.Hops = nil
	wantRows(t, compute(t, jsonLines(event), Options{By: []string{"spentModel"}}).Rows, "spentModel costUsd meteredUsd inputTokens", "m 0.07 0.07 1000")
}

func TestABrokenDocumentIsAnError(t *testing.T) {
	path := writeFile(t, "events.json", "["+jsonLines(run("a", "m", "", cent))+`,{"type":`)
	if _, err := Build(Options{Files: []string{path}}); err == nil || !strings.Contains(err.Error(), "events.json: record 2 is not valid JSON") {
		t.Errorf("got %v", err)
	}
}

func FuzzEvents(f *testing.F) {
	for _, text := range wrappings() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		report, err := Build(Options{Files: []string{"-"}, Stdin: strings.NewReader(text), Format: "html"})
		if err != nil {
			return
		}
		for _, format := range []string{"text", "json", "csv", "markdown", "html", "mermaid"} {
			report.format, _ = formatNamed(format)
			var out strings.Builder
			if err := report.Write(&out, func(string) {}); err != nil || format == "json" && !json.Valid([]byte(out.String())) {
				t.Fatalf("%s: %v\n%s", format, err, &out)
			}
		}
	})
}
