package codex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rig.internal/launcher/provider"
)

// readOnlyArgs start the read-only sandbox, and switch off all that would run
// a command outside it: approvals, rules that allow one, hooks and the notifier.
var readOnlyArgs = []string{
	"--sandbox", "read-only", "-c", `approval_policy="never"`, "--ignore-rules", "-c", "features.hooks=false", "-c", "notify=[]",
	// A trusted workspace's config can start any command as an MCP server, and one
	// that is marked untrusted loses its AGENTS.md. So Codex gets a list with no
	// projects. It would merge that with the user's, had the profile not put false between them.
	"-c", "projects={}",
}

// loosening lists the flags, features and config keys that would work against readOnlyArgs.
var loosening = []string{
	"--add-dir", "--trust", "--dangerously-bypass-hook-trust",
	"permissions", "default_permissions", "projects", "notify", "hooks", "features.hooks", "features.codex_hooks",
}

// roleConflict finds an entry of extraArgs that the hop's role cannot allow.
func roleConflict(settings provider.Settings) *provider.Failure {
	for _, o := range parseOptions(settings.ExtraArgs) {
		name := cmp.Or(o.configKey(), o.name)
		if o.name == "--enable" {
			name = "features." + o.value
		}
		covers := func(key string) bool { return name == key || strings.HasPrefix(name, key+".") }
		switch {
		case settings.ReadOnly && slices.ContainsFunc(loosening, covers) && o.configValue() != "false":
			return provider.Failf(provider.Unavailable, "%s in extraArgs would loosen readOnly; remove it from this hop", name)
		case len(settings.ReplySchema) > 0 && name == schemaFlag:
			return provider.Failf(provider.Unavailable, "%s in extraArgs would displace replySchema; remove it from this hop", name)
		}
	}
	return nil
}

// serversOutsideReadOnly warns of the MCP servers that Codex starts by itself, outside its sandbox.
func (c config) serversOutsideReadOnly() []string {
	c.layers = slices.DeleteFunc(slices.Clone(c.layers), func(l layer) bool { return l.inWorkspace }) // see readOnlyArgs
	names := slices.DeleteFunc(c.keys("mcp_servers"), func(name string) bool {
		return c.has("mcp_servers", name, "enabled") && !c.isOn("mcp_servers", name, "enabled")
	})
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("readOnly does not cover the MCP servers in Codex's own settings (%s), which can change whatever they reach; "+
		"to switch one off, add -c mcp_servers.NAME.enabled=false to extraArgs", strings.Join(names, ", "))}
}
