package brief

import (
	"slices"
	"strings"
	"unicode"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

// need ranks a note by how much a successor needs it; the lowest comes first.
type need int

const (
	needOpen need = iota + 1
	needEffect
	needInstruction
	needSummary
	needDecision
	needCommit // the git state has these too
	needFailure
	needEdit
	needWords
	needOther
	needs
)

func (n need) isDoneOnce() bool { return n == needEffect || n == needCommit }

// effects pairs a program with the later words of a command line by which it
// acts beyond the workdir.
var effects = map[string][]string{
	"git":  {"push"},
	"gh":   writingVerbs,
	"glab": writingVerbs,
	"curl": {"post", "put", "patch", "delete", "-d", "--data", "--data-binary", "--json", "--form"},
	"npm":  {"publish"}, "pnpm": {"publish"}, "yarn": {"publish"}, "cargo": {"publish"}, "twine": {"upload"}, "dotnet": {"push"},
	"docker": {"push"}, "podman": {"push"}, "make": {"deploy", "release", "publish", "migrate"},
	"kubectl": {"apply", "create", "delete", "patch", "scale", "rollout"}, "helm": {"install", "upgrade", "uninstall"},
	"terraform": {"apply", "destroy"}, "tofu": {"apply", "destroy"},
}

// commits is the same for making history in the workdir.
var commits = map[string][]string{"git": {"commit", "merge", "rebase", "tag", "revert", "cherry-pick"}}

// writingVerbs also mark a tool of an MCP server or a web service by its name.
var writingVerbs = []string{
	"create", "merge", "close", "comment", "review", "edit", "delete", "upload",
	"post", "put", "patch", "send", "push", "publish", "deploy", "update", "add", "reply",
}

// decisionCues mark words that state a choice or a finding, not what comes next.
var decisionCues = []string{
	"decid", "decision", "chose", "instead", "rather than", "because", "root cause", "the cause", "turns out", "ruled out",
	"must ", "never ", "do not ", "don't ", "will use", "'ll use", "going with", "the plan", "important",
}

func (n *Note) need() need {
	text, tool := strings.ToLower(n.Text), strings.ToLower(n.Tool)
	switch {
	case n.Kind == provider.PromptStep:
		return needInstruction
	case n.Kind == provider.CompactionStep:
		return needSummary
	case n.Kind == provider.AgentStep, n.Kind == provider.CallStep && containsAny(text, decisionCues):
		return needDecision
	case n.Kind == provider.CallStep:
		return needWords
	case n.State == Open:
		return needOpen
	case !strings.HasPrefix(tool, "mcp") && containsAny(tool, []string{"write", "edit", "apply_patch", "file_change"}):
		return needEdit
	case isNamedForAnEffect(tool), findCommand(text, effects) >= 0:
		return needEffect
	case findCommand(text, commits) >= 0:
		return needCommit
	case n.State == Failed:
		return needFailure
	}
	return needOther
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func isNamedForAnEffect(tool string) bool {
	for part := range strings.FieldsFuncSeq(tool, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if slices.Contains(writingVerbs, part) {
			return true
		}
	}
	return false
}

// findCommand returns where the first of some commands begins, or -1. It errs
// toward finding one, which only keeps a line that was not needed.
func findCommand(input string, commands map[string][]string) int {
	var verbs []string
	program, start := -1, 0
	for end := 0; end <= len(input); end++ {
		if end < len(input) && !isSeparator(input[end]) {
			continue
		}
		word := input[start:end]
		if verbs != nil && slices.Contains(verbs, strings.ToLower(word)) {
			return program
		}
		if ofProgram, isProgram := commands[word]; isProgram {
			verbs, program = ofProgram, start
		}
		start = end + 1
	}
	return -1
}

func isSeparator(c byte) bool {
	switch c {
	case '"', '\'', '(', ')', ';', '&', '|', '/':
		return true
	}
	return c <= ' '
}

// gist cuts a tool's masked input to its start and, if the cut would hide one, a command that has an effect.
func gist(input string, limit int) string {
	if len(input) <= limit {
		return input
	}
	half := limit / 2
	for skipped := 0; ; {
		at := findCommand(input[skipped:], effects)
		if at < 0 {
			return plaintext.Shorten(input, limit)
		}
		if at += skipped; at > half {
			start := plaintext.Shorten(input, half) + "\n"
			return start + plaintext.Shorten(input[at:], limit-len(start)-len(plaintext.CutMark))
		}
		skipped = at + 1
	}
}
