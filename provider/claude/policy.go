package claude

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/usage"
)

// policy is what the launcher must know of an administrator's managed settings, which beat all others.
type policy struct {
	Env              map[string]any `json:"env"`
	APIKeyHelper     string         `json:"apiKeyHelper"`
	ManagedHooksOnly bool           `json:"allowManagedHooksOnly"`
	NoHooks          bool           `json:"disableAllHooks"`
	PluginsOnly      any            `json:"strictPluginOnlyCustomization"` // true, or a list
	AvailableModels  []string       `json:"availableModels"`
	DeniedModels     []string       `json:"deniedModels"`
	LockedEffort     string         `json:"lockedEffortLevel"`
	MaxEffort        string         `json:"maxEffortLevel"`
}

// readPolicy reads the managed settings that are plain files, with their drop-ins. The evidence is the
// content of every source, also of those that only the CLI can read; it is empty on a machine with none.
func (l *launch) readPolicy(dir string) (merged policy, evidence []string) {
	dropIns, _ := filepath.Glob(filepath.Join(dir, "managed-settings.d", "[^.]*.json"))
	for _, path := range append([]string{filepath.Join(dir, "managed-settings.json")}, dropIns...) {
		if data, err := intake.ReadFile(path); !os.IsNotExist(err) {
			intake.DecodeAll(data, &merged) // a later file wins key by key; of a faulty one, the CLI will tell
			evidence = append(evidence, path, string(data))
		}
	}
	for _, path := range append(devicePolicies(), filepath.Join(dir, managedServers), filepath.Join(l.home.configDir, "remote-settings.json")) {
		if data, _ := intake.ReadFile(path); len(strings.TrimSpace(string(data))) > len("{}") {
			evidence = append(evidence, path, string(data))
		}
	}
	return merged, evidence
}

const managedServers = "managed-mcp.json"

// devicePolicies are where a Mac's device management puts them.
func devicePolicies() []string {
	if runtime.GOOS != "darwin" {
		return nil
	}
	const dir, name = "/Library/Managed Preferences", "com.anthropic.claudecode.plist"
	paths := []string{filepath.Join(dir, name)}
	if account, err := user.Current(); err == nil {
		paths = append(paths, filepath.Join(dir, account.Username, name))
	}
	return paths
}

// hookBan names the setting that turns the launcher's hooks off, if any.
func (p policy) hookBan() string {
	surfaces, _ := p.PluginsOnly.([]any)
	switch {
	case p.NoHooks:
		return "disableAllHooks"
	case p.ManagedHooksOnly:
		return "allowManagedHooksOnly"
	case p.PluginsOnly == true, slices.Contains(surfaces, "hooks"):
		return "strictPluginOnlyCustomization"
	}
	return ""
}

// outlook is what a hop will really spend, and where. It holds no secret, so it can be cached.
type outlook struct {
	Credential     string
	Billing        usage.Billing
	Account        string
	AccountIsLocal bool
	Route          string
	HookBan        string
	Warnings       []string

	obstacle *provider.Failure
}

func (o *outlook) spend(c credential) {
	o.Credential, o.Billing, o.Account = c.source, cmp.Or(c.billing, usage.UnknownBilling), ""
	if c.source != "" {
		o.Account, o.AccountIsLocal = provider.AccountID(vendor, c.identity), c.isLocal
	}
}

func (o *outlook) limitsAreLate() string {
	return o.HookBan + " in managed settings turns off the launcher's hooks, so a limit may be passed by one model call"
}

func (o *outlook) warnf(format string, args ...any) {
	o.Warnings = append(o.Warnings, fmt.Sprintf(format, args...))
}

func (o *outlook) refusef(format string, args ...any) {
	o.obstacle = cmp.Or(o.obstacle, provider.Failf(provider.Unavailable, format, args...))
}

// outlookUnder says what becomes of the hop under a policy.
func (l *launch) outlookUnder(p policy) (o outlook) {
	o.spend(l.credential)
	o.Route = routeOf(l.variableUnder(p), l.credential.address)
	if imposed := l.imposedCredential(p); imposed.source != "" {
		imposed.source += " in managed settings"
		l.impose(&o, imposed)
	} else if _, emptied := p.Env[l.credential.source]; emptied {
		o.refusef("managed settings turn off %s, which this hop would spend: give it another credential", l.credential.source)
	}
	if own := routeOf(l.env.Get, l.credential.address); own != o.Route && own != "" {
		o.warnf("managed settings send requests to %s, and not to %s", cmp.Or(o.Route, "Anthropic"), own)
	}
	if o.HookBan = p.hookBan(); o.HookBan != "" && l.interactive {
		o.refusef("%s in managed settings turns off the hooks by which interactive mode is followed: use claude-cli", o.HookBan)
	}
	return o
}

// impose has the hop spend a credential that the launcher did not choose.
func (l *launch) impose(o *outlook, c credential) {
	o.spend(c)
	wanted := l.Settings.AuthMode
	if c.billing == usage.Metered && !l.mayUseAKey() || c.billing == usage.Subscription && wanted == provider.AuthAPIKey {
		o.refusef("authMode is %s, but Claude Code would spend %s, which is %s: set authMode to auto", wanted, c.source, c.billing)
	}
}

// variableUnder looks up the CLI's environment as a policy leaves it.
func (l *launch) variableUnder(p policy) func(name string) string {
	managed := asText(p.Env)
	return func(name string) string {
		if value, found := managed[name]; found {
			return value
		}
		return l.env.Get(name)
	}
}

// imposedCredential is the policy's own, if the CLI prefers it to the launcher's.
func (l *launch) imposedCredential(p policy) credential {
	managed := asText(p.Env)
	if c, used := cloudOf(l.variableUnder(p)); used {
		if managed[c.use] == "" {
			return credential{}
		}
		return c.credential()
	}
	for _, name := range []string{envAuthToken, envAPIKey} {
		if managed[name] != "" {
			return credential{source: name, billing: usage.Metered, identity: managed[name]}
		}
	}
	if token := managed[envOAuthToken]; token != "" && p.APIKeyHelper == "" && l.credential.billing != usage.Metered {
		return credential{source: envOAuthToken, billing: usage.Subscription, identity: token}
	}
	return keyFrom(p.APIKeyHelper)
}
