package journal

import (
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/disk"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/pricing"
)

// Session is what the state directory knows of a session.
type Session struct {
	Family string `json:"family"`
	// Account is the one that last ran it. Empty means the whole family.
	Account   string          `json:"account,omitzero"`
	Overrides chain.Overrides `json:"overrides"`
	Workdir   string          `json:"workdir,omitzero"` // if its first run named one
	Kept      Kept            `json:"kept,omitzero"`
	// Assignment is the arm that it began in, if any.
	Assignment chain.Assignment `json:"assignment,omitzero"`
	// Round is that of its first run.
	Round int `json:"round,omitzero"`
	// Lineage lists the sessions that its work has passed through, the latest last, if there are others.
	Lineage []Member `json:"lineage,omitempty"`
	// Successor is the session that an escalation began in its place, at SuccessorRound.
	Successor      string `json:"successor,omitzero"`
	SuccessorRound int    `json:"successorRound,omitzero"`
	// Rejected says that the API refuses its history on that account, so that no resume can work there.
	Rejected bool `json:"rejected,omitzero"`
}

// isSound checks what a resume takes over unchecked.
func (s Session) isSound() bool {
	hasSuccessor := s.Successor != "" && !strings.HasPrefix(s.Successor, "-") // a CLI would take that for a flag
	hasNegativeLimit := isNegative(s.Kept.MaxTurns) || isNegative(s.Kept.TimeoutMs) || isNegative(s.Kept.MaxBudgetUSD)
	return (s.SuccessorRound == 0 || hasSuccessor) && !hasNegativeLimit && s.Kept.IssueNumber >= 0
}

func isNegative[T ~int | ~int64](limit *T) bool { return limit != nil && *limit < 0 }

// Member is one session of a lineage.
type Member struct {
	ID      string `json:"id"`
	Family  string `json:"family"`
	Account string `json:"account,omitzero"`
}

// Kept is what else a session's first run was given, which its resumes keep.
type Kept struct {
	ConfigFile string `json:"configFile,omitzero"`

	ReadOnly           bool         `json:"readOnly,omitzero"`
	PermissionMode     string       `json:"permissionMode,omitzero"`
	MaxTurns           *int         `json:"maxTurns,omitzero"`
	TimeoutMs          *int64       `json:"timeoutMs,omitzero"`
	MaxBudgetUSD       *pricing.USD `json:"maxBudgetUsd,omitzero"`
	SystemPrompt       *string      `json:"systemPrompt,omitzero"`
	AppendSystemPrompt string       `json:"appendSystemPrompt,omitzero"`
	CLIArgs            []string     `json:"cliArgs,omitempty"`
	CLIArgsFamily      string       `json:"cliArgsFamily,omitzero"`
	// Lost names the flags whose values could not be stored.
	Lost []string `json:"lost,omitempty"`

	Repo        string            `json:"repo,omitzero"`
	IssueNumber int               `json:"issueNumber,omitzero"`
	Category    string            `json:"category,omitzero"`
	Labels      map[string]string `json:"labels,omitempty"`
}

// LatestSession holds the id of the session that last ran in a directory.
func (s *Store) LatestSession(workdir string) state.Document[string] {
	workdir = disk.RealPath(workdir)
	return state.Document[string]{Dir: s.Dir, Kind: state.Sessions, Key: "latest in " + workdir} // no session's id has a space
}

// Session returns the record of a session.
func (s *Store) Session(id string) state.Document[Session] {
	return state.Document[Session]{Dir: s.Dir, Kind: state.Sessions, Key: id, IsSound: Session.isSound}
}
