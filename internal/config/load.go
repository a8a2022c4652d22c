// Package config reads a character from a JSON, TOML or YAML file, be it bare
// or inside Helm values, a HelmRelease or a ConfigMap. It checks each key on
// its own; chain.NewPlan checks what the keys add up to.
package config

import (
	"fmt"
	"slices"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/provider"
)

// Character is what the launcher takes from an agent's config.
type Character struct {
	Name     string
	LLM      *chain.Config // never nil
	Agent    provider.Agent
	WorkDir  string
	Warnings []Warning
}

// Load reads the one character of a file. An error is a *chain.ConfigError.
func Load(path string, catalog chain.Catalog) (*Character, error) {
	file, err := document.ReadFile(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	return loadFile(file, catalog)
}

func loadFile(file document.File, catalog chain.Catalog) (*Character, error) {
	sites, err := Find(file)
	if err != nil {
		return nil, err
	}
	// A character may leave "llm" to the flags, but yields to one that has it.
	if slices.ContainsFunc(sites, Site.HasLLM) {
		sites = slices.DeleteFunc(sites, func(site Site) bool { return !site.HasLLM() })
	}
	switch {
	case len(sites) == 0:
		return nil, &chain.ConfigError{File: file.Path, Line: 1, Field: "llm",
			Problem: "not found; give a character with llm.model, or Helm values, a HelmRelease or a ConfigMap that holds one"}
	case len(sites) > 1:
		return nil, &chain.ConfigError{File: file.Path, Line: sites[1].Line(),
			Problem: fmt.Sprintf("a second character (the first is on line %d); a run takes a file with one", sites[0].Line())}
	}
	character, problems := sites[0].Read(catalog)
	if len(problems) > 0 {
		return nil, problems[0]
	}
	return character, nil
}

func fileError(path string, err *document.Error) *chain.ConfigError {
	return &chain.ConfigError{File: path, Line: err.Line, Problem: err.Problem}
}
