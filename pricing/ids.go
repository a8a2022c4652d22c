package pricing

import (
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// The vendors that the built-in table knows.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
)

// dearerSnapshot is the one id whose date changes its price, and so stays.
const dearerSnapshot = "gpt-4o-2024-05-13"

// Normalize reduces a model id to the form that the table lists: lower case,
// without "[1m]", a gateway's path, Bedrock's wrapping or a snapshot date.
func Normalize(id string) string {
	id = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(id)), "[1m]")
	id = id[strings.LastIndexByte(id, '/')+1:]
	id = trimBedrockPrefix(id)
	id = strings.TrimSuffix(strings.TrimSuffix(id, "-v1:0"), "-v1")
	for _, shape := range [...]string{"-00000000", "@00000000", "-0000-00-00"} {
		if cut := len(id) - len(shape); cut > 0 && id != dearerSnapshot && hasShape(id[cut:], shape) {
			id = id[:cut]
			break
		}
	}
	if strings.HasPrefix(id, "claude-") {
		id = strings.ReplaceAll(id, ".", "-")
	}
	return id
}

// trimBedrockPrefix drops "anthropic." or "openai." and a region before it.
func trimBedrockPrefix(id string) string {
	_, afterRegion, _ := strings.Cut(id, ".")
	for _, candidate := range [...]string{id, afterRegion} {
		if vendor, model, found := strings.Cut(candidate, "."); found && (vendor == Anthropic || vendor == OpenAI) {
			return model
		}
	}
	return id
}

// hasShape matches text to a shape of its length, in which 0 is any digit.
func hasShape(text, shape string) bool {
	for i := range len(shape) {
		char := text[i]
		if '0' <= char && char <= '9' {
			char = '0'
		}
		if char != shape[i] {
			return false
		}
	}
	return true
}

// IsMovingAlias reports whether id is a name such as "opus", whose model
// depends on Claude Code's version. Such a name has no price of its own.
func IsMovingAlias(id string) bool {
	return slices.Contains([]string{"opus", "sonnet", "haiku", "fable", "best", "opusplan", "default"}, Normalize(id))
}

func vendorByName(model string) string {
	id := Normalize(model)
	family, _, _ := strings.Cut(id, "-")
	switch {
	case family == "claude", IsMovingAlias(id):
		return Anthropic
	case slices.Contains([]string{"gpt", "chatgpt", "codex", "o1", "o3", "o4"}, family):
		return OpenAI
	}
	return ""
}

// Efforts lists every effort level that some vendor knows, lowest first.
func Efforts() []string {
	return []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent"}
}

// OlderVersion reports whether the dotted version have is surely before need.
// It is false when either cannot be read. A suffix such as "-alpha" is ignored.
func OlderVersion(have, need string) bool {
	a, b := semanticVersion(have), semanticVersion(need)
	return a != "" && b != "" && semver.Compare(a, b) < 0
}

// semanticVersion returns the numbers that a version starts with, in the form
// that package semver takes, or "" if there are none.
func semanticVersion(version string) string {
	version = strings.TrimPrefix(strings.TrimSpace(version), "v")
	if suffix := strings.IndexAny(version, "-+ "); suffix >= 0 {
		version = version[:suffix]
	}
	return semver.Canonical("v" + version)
}
