package codex

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"rig.internal/launcher/internal/text/lines"
)

// slowestStart bounds the time from starting Codex to its opening a thread.
const slowestStart = 2 * time.Minute

// openingOf tells one new thread from another: where it runs, and what it was asked.
func openingOf(workdir, prompt string) string {
	if resolved, err := filepath.EvalSymlinks(workdir); err == nil {
		workdir = resolved
	}
	return digest(workdir, strings.TrimSpace(strings.ToValidUTF8(prompt, "\uFFFD")))
}

// findUnnamed returns the thread of an attempt whose launcher died before it
// learned the id. If two threads fit, it returns neither.
func (c checkpoint) findUnnamed() string {
	from, to := c.Started.Truncate(time.Millisecond), c.Started.Add(slowestStart)
	var fitting []string
	eachRollout(c.Home, from, to, func(dir, name, id string) {
		if born, dated := bornAt(id); dated && !born.Before(from) && born.Before(to) && opensWith(filepath.Join(dir, name), id, c.Opening) {
			fitting = append(fitting, id)
		}
	})
	if len(fitting) != 1 {
		return ""
	}
	return fitting[0]
}

// opensWith says whether a rollout is a main thread's, with that opening before its first response.
func opensWith(path, id, opening string) (fits bool) {
	var workdir string
	eachLine(path, func(text []byte) (more bool) {
		record := payload[struct {
			Session  string `json:"session_id"`
			Workdir  string `json:"cwd"`
			Response string `json:"response_id"`
			Role     string `json:"role"`
			Content  []struct {
				Text string `json:"text"`
			} `json:"content"`
		}](text)
		if workdir == "" { // the first line
			workdir = record.Workdir
			return strings.EqualFold(record.Session, id)
		}
		for _, part := range record.Content {
			fits = fits || record.Role == "user" && openingOf(workdir, part.Text) == opening
		}
		return !fits && record.Response == ""
	})
	return fits
}

// eachLine visits a rollout's lines for as long as visit wants more.
func eachLine(path string, visit func(text []byte) (more bool)) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	reader := lines.NewReader(file, maxRolloutLine)
	for {
		if line, err := reader.Next(); err != nil || !visit(line.Text) {
			return
		}
	}
}
