package config

import (
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/internal/text/savedtext"
)

// Site is a place in a file that may hold a character.
type Site struct {
	File      string
	Character *document.Node
	// Values are the Helm values around the character, if any.
	Values *document.Node
	// Manifest is the HelmRelease or ConfigMap around it, if any.
	Manifest *document.Node

	// wrappers are the keys that lead to the character.
	wrappers []step
	notUTF8  *savedtext.Warning
}

type step struct {
	parent *document.Node
	key    string
}

// Line is that of the "llm" key, or else of the character.
func (s Site) Line() int {
	if llm := s.Character.Get("llm"); llm != nil {
		return llm.Line
	}
	return s.Character.Line
}

// HasLLM says whether the character has an "llm" key.
func (s Site) HasLLM() bool { return s.Character.Get("llm") != nil }

// Find parses a file and returns its sites. An error is a *chain.ConfigError.
func Find(file document.File) ([]Site, error) {
	documents, err := document.Parse(file.Path, file.Text)
	if err != nil {
		return nil, fileError(file.Path, err)
	}
	return sitesOf(documents, Site{File: file.Path, notUTF8: file.NotUTF8})
}

func sitesOf(documents []*document.Node, outer Site) ([]Site, error) {
	var sites []Site
	for _, root := range documents {
		found, err := sitesIn(root, outer)
		if err != nil {
			return nil, err
		}
		sites = append(sites, found...)
	}
	return sites, nil
}

func sitesIn(root *document.Node, site Site) ([]Site, error) {
	kind := strings.ToLower(root.Scalar("kind"))
	switch {
	case root.Kind != document.Object:
		return nil, nil
	case root.Get("llm") != nil:
		site.Character = root
	case kind == "list":
		return sitesOf(root.Items("items"), site)
	case kind == "configmap" && site.Manifest == nil:
		site.Manifest = root
		return embeddedSites(root.Get("data"), site)
	case kind == "helmrelease":
		site.Manifest, site.Values = root, root.Get("spec", "values")
		site.wrappers = []step{{root, "spec"}, {root.Get("spec"), "values"}, {site.Values, "character"}}
		site.Character = site.Values.Get("character")
	case root.Get("character") != nil:
		site.Values, site.Character = root, root.Get("character")
		site.wrappers = []step{{root, "character"}}
	case root.Get("apiVersion") == nil:
		site.Character = root
	}
	if site.Character == nil {
		return nil, nil
	}
	return []Site{site}, nil
}

// embeddedSites looks into those files of a ConfigMap that could be a character.
func embeddedSites(data *document.Node, outer Site) ([]Site, error) {
	if data == nil {
		return nil, nil
	}
	var sites []Site
	for _, file := range data.Children {
		named := IsCharacterFile(file.Key)
		if !named && (!document.HasKnownExtension(file.Key) || !MentionsLLM(file.Text)) {
			continue
		}
		documents, unparsed := file.ParseEmbedded()
		if unparsed != nil {
			return nil, &chain.ConfigError{File: outer.File, Line: unparsed.Line, Field: join("data", file.Key), Problem: unparsed.Problem}
		}
		found, err := sitesOf(documents, outer)
		if err != nil {
			return nil, err
		}
		sites = append(sites, found...)
	}
	return sites, nil
}

// IsCharacterFile says whether a file's base name is "character" with or
// without an extension that can be read.
func IsCharacterFile(name string) bool {
	stem, extension, dotted := strings.Cut(strings.ToLower(name), ".")
	return stem == "character" && (!dotted || !strings.Contains(extension, ".") && document.HasKnownExtension(name))
}

// MentionsLLM says whether text, which need not parse, seems to have an "llm" key.
func MentionsLLM(text string) bool {
	text = strings.ToLower(text)
	for {
		before, after, found := strings.Cut(text, "llm")
		if !found {
			return false
		}
		startsWord := before == "" || strings.ContainsAny(before[len(before)-1:], " \t\n\"'[{,.")
		rest := strings.TrimLeft(after, "\\\"' \t")
		if startsWord && rest != "" && strings.ContainsAny(rest[:1], ":=].{") {
			return true
		}
		text = text[len(before)+len("ll"):]
	}
}
