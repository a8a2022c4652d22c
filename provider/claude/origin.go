package claude

import (
	"strings"

	"rig.internal/launcher/provider/internal/match"
)

// origin is the part of the CLI that sends a request.
type origin int

const (
	unknownOrigin origin = iota
	mainLoop
	subagent
	compaction
	sideCall   // a tool's or a hook's, for which its loop waits
	background // a job for which nothing waits
	untotaled  // the CLI leaves it out of its totals
	originCount
)

func originOf(source string) origin {
	switch {
	case source == "sdk", strings.HasPrefix(source, "repl_main_thread"):
		return mainLoop
	case strings.HasPrefix(source, "agent:"):
		return subagent
	case source == "compact":
		return compaction
	case match.HasAnyPrefix(source, "web_search", "web_fetch", "hook_"):
		return sideCall
	case source == "side_query", source == "quota_check":
		return untotaled
	}
	return background
}
