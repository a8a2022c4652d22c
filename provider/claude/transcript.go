package claude

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/usage"
)

const checkpointVersion = 1

// checkpoint is where an attempt began in its session's files.
type checkpoint struct {
	Version   int           `json:"version"`
	ConfigDir string        `json:"configDir"`
	Workdir   string        `json:"workdir"`
	Session   string        `json:"session"`
	Model     string        `json:"model"`
	Effort    string        `json:"effort"`
	Billing   usage.Billing `json:"billing"`
	// Inexact says that the files will lack a call: a start-up probe, or a response that broke off.
	Inexact bool `json:"short,omitzero"`

	// The rest is set only for a session that had files before.
	Began    time.Time        `json:"began,omitzero"`
	Sizes    map[string]int64 `json:"sizes,omitempty"` // by file name
	Baseline totals           `json:"baseline,omitempty"`
}

// transcript is what one attempt has added to its session's files.
type transcript struct {
	checkpoint
	path    string
	offsets map[string]int64

	tally       tally
	totals      totals // cumulative; nil until the CLI has written them, as it exits
	toolUses    map[string]bool
	compactions int
	prompted    bool
	version     string

	// Of the main loop's last response.
	answeredAs, effort, words string
	failure                   *apiError
}

// transcriptLine has the fields of every kind of line that is read.
type transcriptLine struct {
	Type       string    `json:"type"`
	Subtype    string    `json:"subtype"`
	Timestamp  time.Time `json:"timestamp"`
	Version    string    `json:"version"`
	Sidechain  bool      `json:"isSidechain"`
	Message    message   `json:"message"`
	Effort     string    `json:"effort"`
	ModelUsage totals    `json:"modelUsage"`

	IsError bool      `json:"isApiErrorMessage"`
	Error   string    `json:"error"`
	Code    string    `json:"apiError"`
	Status  int       `json:"apiErrorStatus"`
	Details string    `json:"errorDetails"`
	Limit   limitInfo `json:"quotaLimits"`
}

func isSessionID(id string) bool { return len(id) == len(exampleSession) && uuid.Validate(id) == nil }

// findTranscript returns a session's file, which stays with the directory where
// the session began, or "" if there is none.
func findTranscript(configDir, workdir, session string) string {
	if !isSessionID(session) {
		return ""
	}
	projects := filepath.Join(configDir, "projects")
	in := func(project string) (string, bool) {
		path := filepath.Join(projects, project, session+".jsonl")
		info, err := os.Stat(path)
		return path, err == nil && info.Mode().IsRegular()
	}
	if path, found := in(strings.NewReplacer("/", "-", ".", "-", "_", "-").Replace(workdir)); found {
		return path
	}
	entries, _ := os.ReadDir(projects)
	for _, entry := range entries {
		if path, found := in(entry.Name()); found {
			return path
		}
	}
	return ""
}

// sessionFiles lists a transcript and those of its sub-agents, at any depth.
func sessionFiles(path string) []string {
	files := []string{path}
	subagents := filepath.Join(strings.TrimSuffix(path, ".jsonl"), "subagents")
	_ = filepath.WalkDir(subagents, func(file string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(file, ".jsonl") {
			files = append(files, file)
		}
		return nil
	})
	return files
}

// markResume notes how far the session's files go, and their last totals.
func (c *checkpoint) markResume() {
	path := findTranscript(c.ConfigDir, c.Workdir, c.Session)
	if path == "" {
		return
	}
	c.Began, c.Sizes = time.Now().Truncate(time.Millisecond), map[string]int64{}
	for _, file := range sessionFiles(path) {
		if info, err := os.Stat(file); err == nil {
			c.Sizes[filepath.Base(file)] = info.Size()
		}
	}
	whole := intake.Tail{Path: path}
	for text := range whole.Lines {
		var line transcriptLine
		if bytes.Contains(text, []byte(`"cost-state"`)) && intake.Decode(text, &line) && line.Type == "cost-state" {
			c.Baseline = line.ModelUsage
		}
	}
}

func openTranscript(from checkpoint) *transcript {
	t := &transcript{checkpoint: from, offsets: map[string]int64{}, toolUses: map[string]bool{}, prompted: from.Sizes != nil}
	maps.Copy(t.offsets, from.Sizes)
	return t
}

// refresh reads what the CLI has written since the last call.
func (t *transcript) refresh() {
	if _, err := os.Stat(t.path); err != nil {
		if t.path = findTranscript(t.ConfigDir, t.Workdir, t.Session); t.path == "" {
			return
		}
	}
	for _, file := range sessionFiles(t.path) {
		name := filepath.Base(file)
		tail := intake.Tail{Path: file, Offset: t.offsets[name]}
		for line := range tail.Lines {
			t.read(line, file == t.path)
		}
		t.offsets[name] = tail.Offset
	}
}

func (t *transcript) read(text []byte, mainFile bool) {
	mentions := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	if !mentions(`"assistant"`) && !mentions(`"cost-state"`) && !mentions(`"compact_boundary"`) {
		t.prompted = t.prompted || mentions(`"user"`)
		return
	}
	var line transcriptLine
	// A fork or a compaction copies earlier runs' lines, with their times.
	if !intake.Decode(text, &line) || !line.Timestamp.IsZero() && line.Timestamp.Before(t.Began) {
		return
	}
	switch {
	case line.Type == "assistant":
		t.readResponse(&line, mainFile && !line.Sidechain)
	case line.Type == "cost-state" && mainFile:
		t.totals = line.ModelUsage
	case line.Subtype == "compact_boundary":
		t.compactions++
	}
}

func (t *transcript) readResponse(line *transcriptLine, main bool) {
	m := &line.Message
	t.prompted, t.version = true, cmp.Or(line.Version, t.version)
	if main && line.IsError {
		t.failure = &apiError{
			kind: line.Error, code: line.Code, status: line.Status, stopReason: m.StopReason,
			message: m.text(), details: line.Details, limit: line.Limit,
		}
	}
	if m.synthetic() {
		return
	}
	t.tally.add(responseOf(m, main))
	for _, b := range m.Content {
		if b.Type == "tool_use" {
			t.toolUses[b.ID] = true
		}
	}
	if main {
		t.answeredAs, t.effort, t.words, t.failure = m.Model, line.Effort, cmp.Or(m.text(), t.words), nil
	}
}

// result gives what the files show of the attempt. Where they have no totals of
// their own, those of the fallback count; it may be nil.
func (t *transcript) result(fallback totals) provider.Result {
	result := provider.Result{
		CLIVersion: t.version, Model: usage.ModelID(t.Model), Effort: t.Effort,
		Billing: t.Billing, Turns: t.tally.turns,
	}
	if t.prompted {
		result.Session = t.Session
	}
	if t.answeredAs != "" {
		result.Effort = t.effort
		if pricing.Normalize(t.answeredAs) != pricing.Normalize(t.Model) {
			result.Model = t.answeredAs
		}
	}
	sums := t.totals.since(t.Baseline)
	if sums == nil {
		sums = fallback
	}
	var exact bool
	result.Calls, exact = reconcile(sums, t.tally.calls(), result.Model, t.compactions)
	result.Inexact = !exact || t.Inexact
	return result
}
