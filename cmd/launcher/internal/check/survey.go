package check

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/internal/fleet"
	"rig.internal/launcher/internal/redact"
)

// survey is what has been learnt of one checkout.
type survey struct {
	Options
	agents   []*Agent
	findings []Finding

	reported       map[Finding]bool
	broken         map[string]string        // the paths of files that do not parse, by their relative ones
	silences       map[string]silences      // by file
	kustomizations map[string]kustomization // by directory
}

func newSurvey(options Options, paths []string) (*survey, error) {
	s := &survey{
		Options: options, agents: []*Agent{}, broken: map[string]string{},
		reported: map[Finding]bool{}, silences: map[string]silences{}, kustomizations: map[string]kustomization{},
	}
	files, err := s.listFiles(paths)
	if err != nil {
		return nil, err
	}
	var others []file
	for _, f := range files {
		if !s.readFile(f) && f.named {
			others = append(others, f)
		}
	}
	// A shell's glob may name other files too, but a check of nothing must not pass.
	if len(others) == len(files) {
		for _, f := range others {
			s.add(Finding{codeInvalid, Error, f.path, 1, "holds no agent's config; give a character with llm.model, Helm values, a HelmRelease or a ConfigMap"}, "")
		}
	}
	return s, nil
}

// readFile says whether the file was an agent's config, or may have been.
func (s *survey) readFile(f file) bool {
	source, unreadable := document.ReadFile(f.path)
	s.silences[f.path] = readSilences(source.Text)
	var sites []config.Site
	var err error
	if unreadable != nil {
		err = &chain.ConfigError{Line: unreadable.Line, Problem: unreadable.Problem}
	} else {
		sites, err = config.Find(source)
	}
	if err != nil && !isForeign(f, source.Text) {
		s.addError(f.path, 1, err, "")
		s.broken[f.relative] = f.path
		return true
	}
	sites = slices.DeleteFunc(sites, func(site config.Site) bool { return !isAgent(f, site) })
	for _, site := range sites {
		s.readSite(f, site)
	}
	return len(sites) > 0
}

func (s *survey) readSite(f file, site config.Site) {
	character, problems := site.Read(s.Catalog)
	for _, problem := range problems {
		s.addError(f.path, site.Line(), problem, "")
	}
	for _, warning := range character.Warnings {
		s.add(Finding{warning.Code, Warning, f.path, warning.Line, maskProblem(warning.Field, warning.Problem)}, "")
	}
	directory := s.kustomizationOf(filepath.Dir(f.path))
	if slices.Contains(directory.patches, f.path) {
		return // only part of a config, whose chain would mislead
	}
	agent := newAgent(f, site, character, directory.namespace)
	s.agents = append(s.agents, agent)
	if url := strings.TrimSpace(agent.pod.literal(fleet.Variable)); url != "" {
		if _, err := fleet.ParseURL(url); err != nil { // it quotes nothing, so it needs no mask
			s.add(Finding{codeInvalid, Error, f.path, agent.pod.variables[fleet.Variable].line, err.Error()}, "")
		}
	}
	if len(problems) == 0 {
		s.plan(agent)
	}
}

// add keeps a finding once, so a profile's are only those that it brings about.
// The caller masks what the message quotes from a file.
func (s *survey) add(finding Finding, profile string) {
	if s.reported[finding] {
		return
	}
	if profile == "" {
		s.reported[finding] = true
	} else {
		finding.Message = maskf("with profile %s, ", profile) + finding.Message
	}
	s.findings = append(s.findings, finding)
}

// addError reports why a run would be refused, at line unless it has its own.
func (s *survey) addError(path string, line int, err error, profile string) {
	finding := Finding{codeInvalid, Error, path, line, mask(err.Error())}
	if refusal, ok := errors.AsType[*chain.ConfigError](err); ok {
		finding.Message = maskProblem(refusal.Field, refusal.Problem)
		if refusal.Line > 0 {
			finding.Line = refusal.Line
		}
		if refusal.CrossVendor {
			finding.Code = codeCrossVendorModel
		}
	}
	s.add(finding, profile)
}

// mask hides what has the shape of a secret in a text that came from a file.
// A whole message is never masked: after "apiKey: ", any word has that shape.
func mask(text string) string { return new(redact.Redactor).Text(text) }

// maskf is Sprintf with each value masked.
func maskf(format string, values ...string) string {
	masked := make([]any, len(values))
	for i, value := range values {
		masked[i] = mask(value)
	}
	return fmt.Sprintf(format, masked...)
}

func maskProblem(field, problem string) string {
	return (&chain.ConfigError{Field: mask(field), Problem: mask(problem)}).Error()
}
