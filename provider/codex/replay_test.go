package codex

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/usage"
)

// recording is one row of the recordings' index.
type recording struct {
	name                 string
	exit, turns, earlier int
	served               map[string]pricing.Tokens
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func recordings() map[string]recording {
	reader := csv.NewReader(strings.NewReader(recorded("index.tsv")))
	reader.Comma = '\t'
	all := map[string]recording{}
	for _, row := range must(reader.ReadAll())[1:] {
		r := recording{row[0], must(strconv.Atoi(row[1])), must(strconv.Atoi(row[3])), must(strconv.Atoi(row[8])), map[string]pricing.Tokens{}}
		for entry := range strings.FieldsSeq(row[7]) {
			if model, counts, found := strings.Cut(entry, "="); found {
				var tokens pricing.Tokens
				must(fmt.Sscanf(counts, "%d/%d/%d", &tokens.Input, &tokens.Output, &tokens.CacheRead))
				r.served[model] = tokens
			}
		}
		all[r.name] = r
	}
	return all
}

// recorded is a file of the recordings, or "" if the scenario has none.
func recorded(name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", "recordings", name))
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return string(must(data, err))
}

// replay plays Codex's part in an attempt, with no process.
type replay struct {
	*attempt
	heard   *providertest.Observer
	home    string
	stopped *provider.Failure
}

func newReplay(t testing.TB) *replay {
	return &replay{home: t.TempDir(), heard: &providertest.Observer{}}
}

func (r *replay) begin(request provider.Request) *replay {
	request.Observer, request.Environ = r.heard, []string{"CODEX_HOME=" + r.home, "TZ=UTC"}
	r.attempt = newAttempt(defaults.Fill(request), inspect(request), credential{billing: usage.Subscription})
	r.stop = func(cause error) { errors.As(cause, &r.stopped) }
	return r
}

// write appends to a thread's rollout.
func (r *replay) write(thread, text string) {
	born, _ := bornAt(thread)
	dir := filepath.Join(r.home, "sessions", born.UTC().Format("2006/01/02"))
	must(0, os.MkdirAll(dir, 0o700))
	file := must(os.OpenFile(filepath.Join(dir, "rollout-time-"+thread+".jsonl"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	must(file.WriteString(text))
	must(0, file.Close())
}

// print gives the attempt lines of Codex's stdout.
func (r *replay) print(text string) {
	for line := range strings.Lines(text) {
		r.readLine(lines.Line{Text: []byte(strings.TrimSuffix(line, "\n"))})
	}
}

func threadOf(rollout string) string {
	first, _, _ := strings.Cut(rollout, "\n")
	return payload[struct {
		ID string `json:"id"`
	}]([]byte(first)).ID
}

// play runs a recording through an attempt that may retry without limit.
func play(t testing.TB, from recording) (*replay, provider.Result) {
	r, request := newReplay(t), provider.Request{Settings: provider.Settings{MaxRetries: 1000}}
	main, child := recorded(from.name+".rollout.jsonl"), recorded(from.name+".child.rollout.jsonl")
	thread, rest := threadOf(main), strings.SplitAfter(main, "\n")
	if from.earlier > 0 {
		r.write(thread, strings.Join(rest[:from.earlier], ""))
		request.Resume, rest = thread, rest[from.earlier:]
	}
	r.begin(request)
	if main != "" {
		r.write(thread, strings.Join(rest, ""))
	}
	if child != "" {
		r.write(threadOf(child), child)
	}
	r.print(recorded(from.name + ".jsonl"))
	return r, r.finish(proc.Exit{Code: from.exit, Stderr: recorded(from.name + ".stderr")}, nil)
}
