package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/skim"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

const checkpointVersion = 1

// checkpoint is where an attempt began in its session's files, and what those will not show.
type checkpoint struct {
	Version   int           `json:"version"`
	ConfigDir string        `json:"configDir"`
	Workdir   string        `json:"workdir"`
	Session   string        `json:"session"`
	Model     string        `json:"model"`
	Effort    string        `json:"effort"`
	Billing   usage.Billing `json:"billing"`
	// DebugLog is empty if the CLI keeps none that lists its requests.
	DebugLog string               `json:"debugLog,omitempty"`
	Causes   []usage.InexactCause `json:"causes,omitempty"`
	// Short is how an earlier release said that the files lack a call.
	Short bool `json:"short,omitzero"`

	// The rest is set only for a session that had files before.
	Began    time.Time        `json:"began,omitzero"`
	Sizes    map[string]int64 `json:"sizes,omitempty"` // by file name
	Baseline totals           `json:"baseline,omitempty"`
	// AnsweredAs is the name under which Model last answered, if that was not its own.
	// A compaction that comes before any response has no other.
	AnsweredAs string `json:"answeredAs,omitempty"`
}

func (c *checkpoint) report(observer provider.Observer) error {
	saved, err := jsonv2.Marshal(c, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		observer.Checkpoint(c.Session, saved)
	}
	return err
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
	var line envelope
	var names skim.Names
	var answeredAs string
	whole := intake.Tail{Path: path}
	for text := range whole.Lines {
		var state costState
		line.skim(text, &names)
		if line.Type == "assistant" && !line.Message.synthetic() {
			answeredAs = line.Message.Model
		} else if line.Type == "cost-state" && intake.Decode(text, &state) {
			c.Baseline = state.ModelUsage
		}
	}
	if c.Baseline.has(c.Model) && !c.Baseline.has(answeredAs) {
		c.AnsweredAs = answeredAs
	}
}

// hasNegative finds damage that would hide a file's lines, or add to the totals.
func (c *checkpoint) hasNegative() bool {
	for _, size := range c.Sizes {
		if size < 0 {
			return true
		}
	}
	for _, before := range c.Baseline {
		if before.atMost(total{}) != (total{}) {
			return true
		}
	}
	return false
}

func (cli) Recover(saved json.RawMessage) provider.Result {
	var from checkpoint
	if !intake.DecodeAll(saved, &from) || from.Version != checkpointVersion || from.hasNegative() {
		return provider.Result{Inexact: true, Warnings: []string{"the attempt's checkpoint is damaged or from another release, so its usage is unknown"}}
	}
	if from.Short {
		from.Causes = append(from.Causes, usage.RecordsMissing)
	}
	a := openAccount(from, defaults.Fill(provider.Request{}))
	a.log.Prompted()
	a.refresh()
	result := a.finish(ending{failure: provider.Failf(provider.Crashed, "the launcher died"), prompted: true}, warnings.List{})
	result.Failure = nil
	return result
}
