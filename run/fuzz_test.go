package run

import (
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/fuzzfile"
)

// FuzzSessionDocument holds that no record unseats a resume's own flags, takes its session away or puts a number out of range.
func FuzzSessionDocument(f *testing.F) {
	for _, document := range fuzzfile.Released(f, "sessions", "") {
		f.Add(document)
	}
	f.Add([]byte(`{"format":1,"value":{"family":"claude","successor":"next","successorRound":1}}`))
	f.Add([]byte(`{"format":1,"value":{"successor":"--help","successorRound":1}}`))
	f.Add([]byte(`{"format":1,"value":{"successorRound":1}}`))
	f.Add([]byte(`{"format":1,"value":{"kept":{"issueNumber":-1}}}`))
	f.Add([]byte(`{"format":1,"value":{"kept":{"timeoutMs":-1,"maxBudgetUsd":-1}}}`))
	home := f.TempDir()
	config := new(chain.Config)
	config.Settings = provider.Settings{Provider: "claude-cli", Model: "claude-opus-5-5"}
	runner, err := New(Options{Config: config, Environ: []string{"HOME=" + home, "PATH=" + home}})
	if err != nil {
		f.Fatal(err)
	}
	document := (*setup.Setup)(runner).Machine().Journal.Session("first")
	file := fuzzfile.Of(f, document)
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, content)
		_, _, damage := document.Get()
		p, err := runner.Prepare(Request{Prompt: "Go on.", Resume: "first", Round: 2, MaxTurns: new(3), Workdir: home})
		if damage != nil && (err != nil || !slices.ContainsFunc(p.warnings, func(warning string) bool { return strings.Contains(warning, file.Path) })) {
			t.Fatalf("a damaged record must only bring a warning that names it: %v", err)
		}
		if err != nil { // it may name a provider or a profile that this config lacks
			return
		}
		if id := p.job.Resume.ID; id == "" || id[0] == '-' {
			t.Errorf("it resumes %q", id)
		}
		if s := p.chain.Plan.Hops[0].Settings; s.MaxTurns != 3 || s.TimeoutMs < 0 || p.chain.Plan.Budget() < 0 || p.identity.IssueNumber < 0 {
			t.Errorf("it runs %+v as %+v", s, p.identity)
		}
	})
}
