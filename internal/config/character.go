package config

import (
	"cmp"
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/provider"
)

var httpMethods = []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"}

// Read returns the site's character and all that is wrong with it, by line.
// With any problem, only the character's name and warnings can be relied on.
func (s Site) Read(catalog chain.Catalog) (*Character, []*chain.ConfigError) {
	r := &reader{file: s.File, catalog: catalog, keys: keysOf(catalog), fromHelm: s.Values != nil}
	if s.notUTF8 != nil {
		r.warnings = append(r.warnings, Warning{Code: codeEncoding, File: s.File, Line: s.notUTF8.Line, Problem: s.notUTF8.Problem})
	}
	for _, wrapper := range s.wrappers {
		value{Node: wrapper.parent, reader: r}.field(wrapper.key) // reports duplicates
	}
	root := value{Node: s.Character, reader: r}
	if root.Kind != document.Object {
		value{s.Character, "character", r}.failf("is %s; make it an object with llm.model", root.Kind)
		return &Character{LLM: &chain.Config{File: s.File}}, r.problems
	}
	character := &Character{
		Name:    root.Scalar("name"),
		LLM:     readLLM(root.field("llm")),
		WorkDir: readWorkDir(root.field("workDir")),
		Agent: provider.Agent{
			Tools:      readTools(root.field("tools")),
			MCPServers: readMCPServers(root.field("mcpServers")),
		},
	}
	hasTools := len(character.Agent.Tools)+len(character.Agent.MCPServers) > 0
	character.Agent.SystemPrompt = readSystemPrompt(root, hasTools)
	root.warnBesideLLM()
	value{Node: s.Values, reader: r}.warnBesideCharacter()
	slices.SortStableFunc(r.warnings, func(a, b Warning) int { return cmp.Compare(a.Line, b.Line) })
	character.Warnings = r.warnings
	slices.SortStableFunc(r.problems, func(a, b *chain.ConfigError) int { return cmp.Compare(a.Line, b.Line) })
	return character, r.problems
}

func readWorkDir(v value) string {
	if v.Node != nil && v.BareTilde {
		v.warnf(codeNullPath, `a bare ~ is YAML's null, so the agent works in the current directory; write "~" for the home directory, or remove the key`)
	}
	return v.trimmed()
}

// required returns a member that must have a value, and whether it has.
func (v value) required(key, example string) (value, bool) {
	member := v.field(key)
	if member.unset() {
		value{v.Node, member.path, v.reader}.failf("is missing; add it, such as %s", example)
	}
	return member, !member.unset()
}

func readTools(v value) []provider.HTTPTool {
	var tools []provider.HTTPTool
	for _, item := range v.items() {
		if !item.holds(document.Object) {
			continue
		}
		var tool provider.HTTPTool
		if address, ok := item.required("url", "http://localhost:8080"); ok {
			tool.URL = address.trimmed()
		}
		for _, endpoint := range item.field("endpoints").items() {
			if endpoint.holds(document.Object) {
				tool.Endpoints = append(tool.Endpoints, readEndpoint(endpoint))
			}
		}
		tools = append(tools, tool)
	}
	return tools
}

func readEndpoint(v value) provider.Endpoint {
	endpoint := provider.Endpoint{Method: "GET", Description: v.field("description").prose()}
	if method := v.field("method"); !method.unset() {
		endpoint.Method = oneOf(method, httpMethods)
	}
	if path, ok := v.required("path", "/status"); ok {
		endpoint.Path = path.trimmed()
	}
	return endpoint
}

func readMCPServers(v value) map[string]provider.MCPServer {
	servers := map[string]provider.MCPServer{}
	for _, member := range v.members(exact) {
		if !member.holds(document.Object) {
			continue
		}
		server := provider.MCPServer{
			Type:    strings.ToLower(member.field("type").trimmed()),
			Command: member.field("command").trimmed(),
			Args:    member.field("args").texts(),
			Env:     member.field("env").textsByKey(),
			URL:     member.field("url").trimmed(),
			Headers: member.field("headers").textsByKey(),
		}
		if server.Command == "" && server.URL == "" {
			member.failf("has nothing to connect to; give it a command or a url")
		}
		servers[member.Key] = server
	}
	return servers
}
