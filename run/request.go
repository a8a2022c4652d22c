package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

// Limits on a request, all well above real use.
const (
	maxPromptBytes = setup.MaxPromptBytes // each prompt, and the history in all
	maxNameBytes   = 512                  // ids, names and label values
	maxLabels      = 64
	maxLabelKey    = 128
)

// Request asks for one run. Only Prompt is required. Its JSON names are those
// of the run API.
type Request struct {
	Prompt string `json:"prompt"`
	// Images are the paths of pictures that the model sees with the prompt.
	Images []string `json:"images"`
	// SystemPrompt replaces the character's. AppendSystemPrompt follows whichever one a hop has.
	SystemPrompt       *string `json:"systemPrompt"`
	AppendSystemPrompt string  `json:"appendSystemPrompt"`
	// History is the conversation so far, for a hop that starts anew.
	History []provider.Message `json:"history"`
	// Resume is the SessionID of an earlier run's event. FreshPrompt is for a
	// hop that cannot resume that session.
	Resume      string `json:"resume"`
	FreshPrompt string `json:"freshPrompt"`

	// These override the config, as the flags of the same names do.
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Effort   string `json:"effort"`
	Profile  string `json:"profile"`
	Round    int    `json:"round"`

	// These hold on every hop, and all but ReplySchema on the session's resumes.
	// A nil limit is the config's, and 0 is none. A ReadOnly of false lifts the
	// session's, and never the config's.
	ReadOnly     *bool           `json:"readOnly"`
	ReplySchema  json.RawMessage `json:"replySchema"`
	MaxTurns     *int            `json:"maxTurns"`
	MaxBudgetUSD *pricing.USD    `json:"maxBudgetUsd"`
	TimeoutMs    *int64          `json:"timeoutMs"`

	Workdir string `json:"workdir"`
	// Env adds variables for the agent's tools. It cannot change a model, a credential or an address.
	Env map[string]string `json:"env"`

	// Task names the work. If its last run did not complete, this one continues it.
	Task string `json:"task"`
	// These name the run in its event.
	RunID       string            `json:"runId"`
	Repo        string            `json:"repo"`
	IssueNumber int               `json:"issueNumber"`
	Category    string            `json:"category"`
	RunLabels   map[string]string `json:"runLabels"`

	NoFallback bool `json:"noFallback"`
	// Wait sleeps until a hop is back, if all of them are out for now.
	Wait bool `json:"wait"`

	// Experiment and Arm, given together, are for a caller that assigns arms itself.
	// They go into the event, and keep the run out of the config's experiment.
	// Provider then only chooses the hop, and overrides no cooldown or reserve.
	Experiment string `json:"-"`
	Arm        string `json:"-"`
	// Continue resumes the session that last ran in the workdir.
	Continue bool `json:"-"`
	// PermissionMode overrides the config's.
	PermissionMode string `json:"-"`
	// CLIArgs are more arguments for the first hop's CLI.
	CLIArgs []string `json:"-"`
	// Once keeps the result under RunID for a day, and returns that rather than
	// start a second run. The same id with another prompt is an error.
	Once bool `json:"-"`
	// OnEvent, if set, hears the run's live events, one at a time. It must not block.
	OnEvent func(LiveEvent) `json:"-"`
}

func (q Request) validate() error {
	for _, check := range []func() error{q.validatePrompts, q.validateNames, q.validateLabels, q.validateRole} {
		if err := check(); err != nil {
			return err
		}
	}
	if q.Round < 0 || q.IssueNumber < 0 {
		return fmt.Errorf("round (%d) and issue number (%d) cannot be negative", q.Round, q.IssueNumber)
	}
	if (q.Experiment == "") != (q.Arm == "") {
		return errors.New("experiment and arm go together; give both or neither")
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
	prompts := map[string][]string{"prompt": {q.Prompt}, "freshPrompt": {q.FreshPrompt}, "appendSystemPrompt": {q.AppendSystemPrompt}}
	if q.SystemPrompt != nil {
		prompts["systemPrompt"] = []string{*q.SystemPrompt}
	}
	for i, message := range q.History {
		if message.Role != "user" && message.Role != "assistant" {
			return fmt.Errorf("history[%d].role: %.40q is no role; use user or assistant", i, message.Role)
		}
		prompts["history"] = append(prompts["history"], message.Content)
	}
	for field, texts := range prompts {
		size := 0
		for _, text := range texts {
			size += len(text)
		}
		if size > maxPromptBytes {
			return fmt.Errorf("%s: over the limit of %d MiB; put the bulk in a file for the agent to read", field, maxPromptBytes>>20)
		}
		// History is a record of what was said, which its sender cannot mend.
		if field != "history" && strings.Contains(texts[0], "\x00") {
			return fmt.Errorf("%s: holds a NUL byte, so it is binary or UTF-16; give it as UTF-8 text", field)
		}
	}
	return nil
}

func (q Request) validateNames() error {
	for _, field := range [][2]string{
		{"resume", q.Resume}, {"provider", q.Provider}, {"model", q.Model}, {"effort", q.Effort}, {"profile", q.Profile},
		{"runId", q.RunID}, {"task", q.Task}, {"repo", q.Repo}, {"category", q.Category}, {"experiment", q.Experiment}, {"arm", q.Arm},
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
