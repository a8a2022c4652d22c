package config

import (
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

// ExpandHome replaces a path's leading "~" with home, as a shell would. It
// leaves "~user" alone, and every path when home is empty.
func ExpandHome(path, home string) string {
	rest, inHome := strings.CutPrefix(path, "~/")
	switch {
	case home == "":
		return path
	case path == "~":
		return home
	case inHome:
		return strings.TrimSuffix(home, "/") + "/" + rest
	}
	return path
}

// ExpandHome expands "~" in the workDir, in each command, and in each value of
// an env. Arguments stay as written: they may be paths on another machine.
func (c *Character) ExpandHome(home string) {
	c.WorkDir = ExpandHome(c.WorkDir, home)
	expandConfig(c.LLM, home)
	for name, server := range c.Agent.MCPServers {
		server.Command = ExpandHome(server.Command, home)
		for variable, text := range server.Env {
			server.Env[variable] = ExpandHome(text, home)
		}
		c.Agent.MCPServers[name] = server
	}
}

func expandConfig(config *chain.Config, home string) {
	expandSettings(&config.Settings, home)
	for i := range config.Providers {
		expandSettings(&config.Providers[i].Settings, home)
	}
	for _, profile := range config.Profiles {
		expandConfig(profile, home)
	}
}

func expandSettings(settings *provider.Settings, home string) {
	settings.Command = ExpandHome(settings.Command, home)
	for variable, text := range settings.Env {
		if text != nil {
			settings.Env[variable] = new(ExpandHome(*text, home))
		}
	}
}
