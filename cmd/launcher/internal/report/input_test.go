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

func quoted(text string) string {
	value, _ := json.Marshal(text)
	return string(value)
}

// gzipped does not compress, so that a test can cut it at a known place.
func gzipped(text string) string {
	var zipped bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
	_, _ = io.WriteString(zipper, text)
	zipper.Close()
	return zipped.String()
}

// wrappings holds one event in each form that it is met in.
func wrappings() map[string]string {
	event := fallbackRun("a")
	bare := strings.TrimSpace(jsonLines(event))
	logged := `{"level":"info","ts":"2026-12-10T12:00:00Z","msg":"run ended",` + bare[1:]
	const stamp = "2026-12-10T12:00:00.123456789Z "
	indented, _ := json.MarshalIndent(event, "", "  ")
	docker := func(text string) string {
		return `{"log":` + quoted(text) + `,"stream":"stderr","time":"2026-12-10T12:00:00Z"}` + "\n"
	}
	other := quoted(strings.TrimSpace(jsonLines(run("only quoted", "m", "", cent))))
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
		"gzip":           gzipped(bare),
		"an export":      strings.NewReplacer(`:1000,`, `:"1000",`, `:7,`, `:7.0,`, "T12:00:00Z", " 13:00:00+0100").Replace(bare),
		"a basic format": strings.Replace(bare, `"cacheReadTokens":7,"cacheCreationTokens":5,`, "", 1),

		"in an object":              `{"insertId":"a","jsonPayload":` + logged + `,"timestamp":1}`,
		"in a document":             "[\n [\n  {\"payload\": " + string(indented) + "}\n ]\n]",
		"in a string":               `{"type":"log","message":` + quoted(logged) + `}`,
		"in a string in a string":   `{"line":` + quoted(docker(stamp+logged+"\n")) + `}`,
		"in a query's answer":       `{"data":[{"stream":{"type":"TOKEN_USAGE"},"values":[["1",` + quoted(logged) + `],["2",` + quoted(bare) + `]]}]}`,
		"after labels":              stamp + `{app="a", say="\"{"} ` + logged + " (stderr)",
		"in logfmt":                 `level=info event=TOKEN_USAGE line=` + quoted(logged),
		"beside its parsed fields":  `{"labels":{"type":"TOKEN_USAGE","eventId":"` + event.EventID + `","exact":"true"},"line":` + quoted(bare) + `}`,
		"within its parsed fields":  `{"type":"TOKEN_USAGE","eventId":"` + event.EventID + `","timestamp":1.5,"line":` + quoted(bare) + `}`,
		"Docker's keys, no newline": docker(logged) + docker(logged),
		"a reply that quotes one":   `{"message":` + quoted(`{"type":"RESULT","text":`+other+`,"event":`+bare+`}`) + `}`,
		"a tool that quotes one":    `{"type":"CLI_PROGRESS","runId":"r","input":` + other + "}\n" + bare,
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
	const unread = "is not there as JSON: 1 line (stdin:2)"
	deep := good
	for range maxQuotings + 1 {
		deep = quoted(deep)
	}
	for name, c := range map[string]struct{ line, note string }{
		"cut short":             {good[:200] + "\n", damaged},
		"cut in a string":       {`{"values":[` + quoted(good) + "," + quoted(good[:200]) + "]}\n", damaged},
		"a cut wrapper":         {`{"line":` + quoted(good)[:200] + "\n", damaged},
		"quoted too often":      {deep + "\n", damaged},
		"nested too deep":       {strings.Repeat(`{"a":`, 5000) + good[:len(good)-1] + strings.Repeat("}", 5000) + "\n", unread},
		"never closed":          {strings.Repeat(`{"a":`, 5000) + good, unread},
		"as logfmt":             {"type=TOKEN_USAGE costUsd=3\n", unread},
		"as columns":            {"2026-12-10,TOKEN_USAGE,3\n", unread},
		"as logfmt beside JSON": {`{"values":[` + quoted(good) + `,"type=TOKEN_USAGE eventId=b"]}` + "\n", unread},
		"only as a label":       {`{"labels":{"type":"TOKEN_USAGE"},"line":"3"}` + "\n", unread},
		"too long":              {strings.Repeat("x", maxLineBytes+1) + "\n", damaged},
		"a negative cost":       {jsonLines(run("bad", "m", "", -cent)), damaged},
		"totals beside hops":    {bad(func(e *usage.Event) { e.CostUSD++ }), damaged},
		"no time":               {strings.Replace(bad(func(*usage.Event) {}), "timestamp", "other", 1), damaged},
		"a newer schema":        {bad(func(e *usage.Event) { e.SchemaVersion++ }), "newer schema: 1 event (stdin:2)"},
		"no id":                 {`{"type":"TOKEN_USAGE","agentId":"a","costUsd":3}` + "\n", "for want of an eventId"},
		"another copy":          {jsonLines(run("good", "m", "", 2*cent)), "other figures: 1 event (stdin:2)"},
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

func TestACutArchiveKeepsItsWholeEvents(t *testing.T) {
	var bare, inStrings []string
	for _, id := range []string{"first", "second", "third"} {
		line := strings.TrimSpace(jsonLines(run(id, "m", "", cent)))
		bare, inStrings = append(bare, line), append(inStrings, quoted(line))
	}
	for name, text := range map[string]string{
		"lines":        strings.Join(bare, "\n"),
		"an array":     "[" + strings.Join(bare, ",") + "]",
		"one line":     `{"values":[` + strings.Join(inStrings, ",") + "]}",
		"one document": "{\n" + `"values":[` + strings.Join(inStrings, ",\n") + "]}",
	} {
		t.Run(name, func(t *testing.T) {
			cut, _, _ := strings.Cut(gzipped(text), "third")
			d := compute(t, cut, Options{})
			wantRows(t, d.Rows, "runs", "2")
			d.wantNote(t, "read up to the cut: 1 archive (stdin)")
			d.wantNote(t, "damaged or over 16 MiB: 1 line")
		})
	}
	zipped := gzipped("[" + bare[0] + ",\n" + bare[1] + "]")
	for size := len("\x1f\x8b"); size < len(zipped); size++ {
		tally, err := readEvents(Options{Files: []string{"-"}, Stdin: strings.NewReader(zipped[:size])}, func(*usage.Event) {})
		if err != nil || tally.cut.count != 1 {
			t.Fatalf("cut at %d of %d bytes: %v, with notes %q", size, len(zipped), err, tally.notes())
		}
	}
}

// Whatever stands around an event, it is read or something is said to be left out.
func FuzzEmbeddedEvent(f *testing.F) {
	f.Add(`{"line":`, "}", uint8(1))
	f.Add(`12:00 {app="a"} " {`, ` "`, uint8(0))
	f.Add(`[["1",`, `,{"type":"TOKEN_USAGE"}`, uint8(3))
	f.Fuzz(func(t *testing.T, before, after string, quotings uint8) {
		if strings.Contains(before+after, "runId") || strings.Contains(before+after, "RESULT") {
			return // a launcher's other records are not searched
		}
		text := strings.TrimSpace(jsonLines(run("a", "m", "", cent)))
		for range quotings % (maxQuotings + 2) {
			text = quoted(text)
		}
		if len(findEmbedded([]byte(before+text+after))) == 0 {
			t.Error("an event was dropped in silence")
		}
	})
}

func FuzzEvents(f *testing.F) {
	for _, text := range wrappings() {
		f.Add(text)
		f.Add(gzipped(text)[:len(text)/2])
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
