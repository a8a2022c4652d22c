package brief

import (
	"slices"
	"strings"
	"unicode"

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
	needFailure
	needEdit
	needWords
	needOther
	needs
)

// effects pairs a program with the later words of a command line by which it
// acts beyond the workdir, or makes history in it.
var effects = map[string][]string{
	"git":  {"push", "commit", "merge", "rebase", "tag", "revert", "cherry-pick"},
	"gh":   writingVerbs,
	"glab": writingVerbs,
	"curl": {"post", "put", "patch", "delete", "-d", "--data", "--data-binary", "--json", "--form"},
	"npm":  {"publish"}, "pnpm": {"publish"}, "yarn": {"publish"}, "cargo": {"publish"}, "twine": {"upload"}, "dotnet": {"push"},
	"docker": {"push"}, "podman": {"push"}, "make": {"deploy", "release", "publish", "migrate"},
	"kubectl": {"apply", "create", "delete", "patch", "scale", "rollout"}, "helm": {"install", "upgrade", "uninstall"},
	"terraform": {"apply", "destroy"}, "tofu": {"apply", "destroy"},
}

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
	case hasEffect(tool, text):
		return needEffect
	case n.State == Failed:
		return needFailure
	}
	return needOther
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// hasEffect errs toward yes, which only keeps a line that was not needed.
func hasEffect(tool, input string) bool {
	for part := range strings.FieldsFuncSeq(tool, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if slices.Contains(writingVerbs, part) {
			return true
		}
	}
	var verbs []string
	for word := range strings.FieldsFuncSeq(input, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"'();&|/`, r) }) {
		if slices.Contains(verbs, word) {
			return true
		}
		if ofProgram, isProgram := effects[word]; isProgram {
			verbs = ofProgram
		}
	}
	return false
}
