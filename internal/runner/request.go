package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"rig.internal/launcher/provider"
)

// Limits on a request, all well above real use.
const (
	MaxPromptBytes = 8 << 20 // each prompt, and the history in all
	maxNameBytes   = 512     // ids, names and label values
	maxLabels      = 64
	maxLabelKey    = 128
	maxEnvEntries  = 256
	maxEnvBytes    = 64 << 10 // each
)

// Request asks for one run. Its JSON names are those of the run API.
type Request struct {
	Prompt       string  `json:"prompt"`
	FreshPrompt  string  `json:"freshPrompt"`
	SystemPrompt *string `json:"systemPrompt"` // replaces the character's
	// AppendSystemPrompt follows the system prompt, for this run only.
	AppendSystemPrompt string             `json:"appendSystemPrompt"`
	History            []provider.Message `json:"history"`
	Resume             string             `json:"resume"`

	Provider string `json:"provider"`
	Model    string `json:"model"`
	Effort   string `json:"effort"`
	Profile  string `json:"profile"`
	Round    int    `json:"round"`

	Workdir string            `json:"workdir"`
	Env     map[string]string `json:"env"`

	RunID       string            `json:"runId"`
	Task        string            `json:"task"`
	Repo        string            `json:"repo"`
	IssueNumber int               `json:"issueNumber"`
	Category    string            `json:"category"`
	RunLabels   map[string]string `json:"runLabels"`

	NoFallback bool `json:"noFallback"`
	Wait       bool `json:"wait"`

	CLIArgs []string `json:"-"`
	// Once keeps the result under the run's id for a day, and returns that
	// rather than start a second run.
	Once bool `json:"-"`
}

func (q Request) validate() error {
	for _, check := range []func() error{q.validatePrompts, q.validateNames, q.validateLabels} {
		if err := check(); err != nil {
			return err
		}
	}
	if q.Round < 0 || q.IssueNumber < 0 {
		return fmt.Errorf("round (%d) and issue number (%d) cannot be negative", q.Round, q.IssueNumber)
	}
	isIDPart := func(r rune) bool {
		return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_')
	}
	if strings.HasPrefix(q.Resume, "-") || strings.ContainsFunc(q.Resume, func(r rune) bool { return !isIDPart(r) }) {
		return fmt.Errorf("resume: %q is no session id; pass the sessionId of an earlier run's event", q.Resume)
	}
	return nil
}

func (q Request) validatePrompts() error {
	sizes := map[string]int{"prompt": len(q.Prompt), "freshPrompt": len(q.FreshPrompt), "appendSystemPrompt": len(q.AppendSystemPrompt)}
	if q.SystemPrompt != nil {
		sizes["systemPrompt"] = len(*q.SystemPrompt)
	}
	for i, message := range q.History {
		if message.Role != "user" && message.Role != "assistant" {
			return fmt.Errorf("history[%d].role: %.40q is no role; use user or assistant", i, message.Role)
		}
		sizes["history"] += len(message.Content)
	}
	for field, size := range sizes {
		if size > MaxPromptBytes {
			return fmt.Errorf("%s: over the limit of %d MiB; put the bulk in a file for the agent to read", field, MaxPromptBytes>>20)
		}
	}
	return nil
}

func (q Request) validateNames() error {
	for _, field := range [][2]string{
		{"resume", q.Resume}, {"provider", q.Provider}, {"model", q.Model}, {"effort", q.Effort}, {"profile", q.Profile},
		{"runId", q.RunID}, {"task", q.Task}, {"repo", q.Repo}, {"category", q.Category},
	} {
		if err := validateLine(field[0], field[1], maxNameBytes); err != nil {
			return err
		}
	}
	return nil
}

func (q Request) validateLabels() error {
	if len(q.RunLabels) > maxLabels {
		return fmt.Errorf("labels: %d is over the limit of %d; use fewer", len(q.RunLabels), maxLabels)
	}
	for _, key := range slices.Sorted(maps.Keys(q.RunLabels)) {
		if key == "" {
			return fmt.Errorf("labels: the value %.40q has no key; write KEY=VALUE", q.RunLabels[key])
		}
		if err := validateLine("a label's key", key, maxLabelKey); err != nil {
			return err
		}
		if value := q.RunLabels[key]; len(value) > maxNameBytes || !utf8.ValidString(value) {
			return fmt.Errorf("label %s: the value must be UTF-8 text, within the limit of %d bytes", key, maxNameBytes)
		}
	}
	return nil
}

func validateLine(field, value string, limit int) error {
	if len(value) > limit {
		return fmt.Errorf("%s: %d bytes is over the limit of %d; shorten it", field, len(value), limit)
	}
	if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return fmt.Errorf("%s: %q must be one line of UTF-8 text", field, value)
	}
	return nil
}
