package codex

import (
	"slices"
	"strings"

	"rig.internal/launcher/provider/internal/match"
)

// offlineWords are how common programs say that they have no network.
var offlineWords = []string{"Could not resolve host", "Temporary failure in name resolution", "Network is unreachable", "EAI_AGAIN"}

// denied reads a tool's output, as a denial has no record of its own. Codex
// leaves out the command's record too, but only if it failed at once.
func (s sandbox) denied(tool, output string, recorded bool) bool {
	if s == noSandbox || !slices.Contains([]string{shellTool, "write_stdin", scriptTool, patchTool}, tool) {
		return false
	}
	failed := !match.ContainsAny(output, "exited with code 0", `exit_code\":0`)
	if s != gitAndNetworkSandbox && failed && match.ContainsAny(output, offlineWords...) {
		return true
	}
	if recorded {
		return failed && strings.Contains(output, "Read-only file system")
	}
	return match.ContainsAny(output, "Read-only file system", "Operation not permitted", "Permission denied", "patch rejected", "approval policy is")
}

// remedy names the setting that would allow what a tool's output shows was denied.
func (s sandbox) remedy(output string) string {
	switch {
	case s == readOnlySandbox:
		return "the hop is readOnly"
	case s == workspaceSandbox && (strings.Contains(output, ".git/") || match.ContainsAny(output, offlineWords...)):
		return "allowGitAndNetwork allows it"
	case match.ContainsAny(output, "Read-only file system", "patch rejected"):
		return "--cli-arg=--add-dir=DIR allows writing to DIR"
	}
	return "dangerouslyBypassApprovalsAndSandbox allows it"
}
