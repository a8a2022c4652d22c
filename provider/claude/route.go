package claude

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"rig.internal/launcher/provider/internal/route"
)

// cloud is a service that has credentials of its own.
type cloud struct {
	use     string // the variable that switches it on
	baseURL string // the one that gives its address
	// Failing that, the address is host, filled in with the variable hostPart.
	host, hostPart string
}

var clouds = []cloud{
	{"CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL", "bedrock-runtime.%s.amazonaws.com", "AWS_REGION"},
	{"CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_BASE_URL", "%s-aiplatform.googleapis.com", "CLOUD_ML_REGION"},
	{"CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL", "%s.services.ai.azure.com", "ANTHROPIC_FOUNDRY_RESOURCE"},
	{use: "CLAUDE_CODE_USE_ANTHROPIC_AWS", baseURL: "ANTHROPIC_AWS_BASE_URL"},
	{use: "CLAUDE_CODE_USE_MANTLE", baseURL: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"},
	{use: "CLAUDE_CODE_USE_GATEWAY", baseURL: envBaseURL},
}

// cloudSwitches each send requests to a cloud.
var cloudSwitches = func() (names []string) {
	for _, c := range clouds {
		names = append(names, c.use)
	}
	return names
}()

// cloud is the one that the environment switches on, if any.
func (l *launch) cloud() (cloud, bool) {
	for _, c := range clouds {
		if !slices.Contains([]string{"", "0", "false"}, l.env.Get(c.use)) {
			return c, true
		}
	}
	return cloud{baseURL: envBaseURL}, false
}

// route is the host and port that requests go to, unless they are Anthropic's own or only the CLI can tell.
func (l *launch) route() string {
	c, _ := l.cloud()
	stated := l.env.Get(c.baseURL)
	if part := l.env.Get(c.hostPart); stated == "" && part != "" {
		stated = "https://" + strings.TrimPrefix(fmt.Sprintf(c.host, part), "global-") // Vertex's global address has no region
	}
	address, err := url.Parse(stated)
	if err != nil || address.Host == "" || strings.EqualFold(address.Hostname(), "api.anthropic.com") {
		return ""
	}
	return route.Of(address)
}
