package claude

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"rig.internal/launcher/provider/internal/route"
	"rig.internal/launcher/usage"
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
	{use: "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", baseURL: "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"},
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

// isRoute says whether a variable decides where the prompt goes.
func isRoute(name string) bool {
	return name == envProfile || slices.ContainsFunc(clouds, func(c cloud) bool { return name == c.use || name == c.baseURL })
}

func isOn(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}

func (c cloud) credential() credential {
	return credential{source: c.use, billing: usage.Metered, identity: c.use, isLocal: true, renewable: true}
}

// cloud is the one that the hop's environment switches on, if any.
func (l *launch) cloud() (cloud, bool) { return cloudOf(l.env.Get) }

func cloudOf(variable func(name string) string) (cloud, bool) {
	for _, c := range clouds {
		if isOn(variable(c.use)) {
			return c, true
		}
	}
	return cloud{baseURL: envBaseURL}, false
}

// inherited is a variable of the launcher's own environment, even one that is withheld.
func (l *launch) inherited(name string) string { return l.env.Expand("${" + name + "}") }

// takeAmbientCloud switches on the cloud that the user's settings or the launcher's environment choose, if any.
func (l *launch) takeAmbientCloud() credential {
	users := asText(l.userSettings.Env)
	ambient := func(name string) string { return cmp.Or(users[name], l.inherited(name)) }
	c, chosen := cloudOf(ambient)
	if !chosen || routed(l.Settings) || l.states(c.use) {
		return credential{}
	}
	l.env.Set(c.use, ambient(c.use))
	return c.credential()
}

// takeUsersCloudSettings takes what the user's settings say of a cloud, so that the route shows it and no pin erases it.
func (l *launch) takeUsersCloudSettings(c cloud) {
	for name, value := range asText(l.userSettings.Env) {
		ofCloud := name == c.baseURL || name == c.hostPart || slices.Contains(credentialVariables, name)
		if ofCloud && !slices.Contains(accessVariables, name) && !l.states(name) {
			l.env.Set(name, value)
		}
	}
}

// routeOf is the host and port that requests go to, unless they are Anthropic's own or only the CLI can tell.
// A profile may have an address of its own.
func routeOf(variable func(name string) string, profileAddress string) string {
	c, _ := cloudOf(variable)
	stated := cmp.Or(variable(c.baseURL), profileAddress)
	if part := variable(c.hostPart); stated == "" && part != "" {
		stated = "https://" + strings.TrimPrefix(fmt.Sprintf(c.host, part), "global-") // Vertex's global address has no region
	}
	address, err := url.Parse(stated)
	if err != nil || address.Host == "" || strings.EqualFold(address.Hostname(), "api.anthropic.com") {
		return ""
	}
	return route.Of(address)
}
