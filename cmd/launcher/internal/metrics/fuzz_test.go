package metrics

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/test/fuzzfile"
	"rig.internal/launcher/usage"
)

// FuzzSnapshot holds that no stored snapshot fails a scrape, or makes a count negative.
func FuzzSnapshot(f *testing.F) {
	c := newCollector(f, f.TempDir())
	event, at := fallbackEvent("a"), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	event.Hops[0].Account = "team"
	event.Hops[0].Quota = []usage.WindowUse{{Window: "five_hour", LastRatio: 0.5, FirstAt: at, LastAt: at.Add(time.Hour), ResetsAt: at.Add(2 * time.Hour)}}
	c.append(f, event)
	c.text(f)
	document := c.follower.document()
	c.follower.save()
	file := fuzzfile.Of(f, document)
	id := c.follower.Ledger // each process makes its own
	written := strings.Replace(string(file.Content(f)), id, "LEDGER", 1)
	window := regexp.MustCompile(`"windows":\[(.*)\]`).FindStringSubmatch(written)[1]
	f.Add([]byte(written))
	for _, edit := range [][2]string{{window, "null"}, {window, window + "," + window}, {`"offset":`, `"offset":-`}, {`"sum":`, `"sum":-`}} {
		f.Add([]byte(strings.Replace(written, edit[0], edit[1], 1)))
	}
	negative := regexp.MustCompile(`(?m)^launcher_\w+(_total|_lines|_sum)\{.*\} -\S+$`)
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, bytes.Replace(content, []byte("LEDGER"), []byte(id), 1))
		c.follower = follower{dir: c.machine.State}
		if text := c.text(t); !strings.Contains(text, "launcher_runs_total{") || negative.MatchString(text) {
			t.Errorf("scraped:\n%s", text)
		}
	})
}
