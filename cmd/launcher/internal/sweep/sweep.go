// Package sweep has several arms do the same tasks, each run in a clone of its
// own, and grades what they leave. All that it has paid for is in its directory,
// from which a later invocation goes on.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/run"
)

// MaxParallel bounds the trials that are under way at once.
const MaxParallel = 64

// Options are what one invocation is given.
type Options struct {
	File, Out, ConfigFile string
	Parallel              int
	MaxBudgetUSD          pricing.USD // over all invocations; 0 is none
	Margin                float64     // of the verdict, in points
	// DryRun opens a sweep only for its estimate, which needs no Out and writes nothing.
	DryRun    bool
	Environ   []string
	Providers []provider.Provider // beside the built-in ones
	Log       *zap.Logger
}

// Sweep is a sweep file, checked against its config, its repository and its directory.
type Sweep struct {
	options  Options
	log      *zap.Logger
	file     *config.Sweep
	manifest *manifest
	runner   *run.Runner
	machine  *setup.Machine
	repo     *repository
	lock     *os.File

	arms         []*player
	judge        *player // nil if there is none
	checkEnviron []string
	trials       []*trial // in the order in which they run
	purse        *purse
}

// Open spends nothing. An error is bad input. Close the sweep afterwards.
func Open(ctx context.Context, options Options) (*Sweep, error) {
	s := &Sweep{options: options, log: cmp.Or(options.Log, zap.NewNop())}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close lets another sweep use the directory.
func (s *Sweep) Close() {
	if s.lock != nil {
		_ = s.lock.Close()
	}
}

func (s *Sweep) open(ctx context.Context) (err error) {
	options := &s.options
	switch {
	case options.Parallel < 1 || options.Parallel > MaxParallel:
		return fmt.Errorf("--parallel: use a number from 1 to %d", MaxParallel)
	case options.Out == "" && !options.DryRun:
		return errors.New("--out: name a directory for the sweep's results, or pass --dry-run for only the estimate")
	}
	home := setup.Lookup(options.Environ, "HOME")
	if s.file, err = config.LoadSweep(config.ExpandHome(options.File, home), home); err != nil {
		return err
	}
	environ, warnings := runEnviron(options.Environ)
	for _, warning := range s.file.Warnings {
		warnings = append(warnings, warning.String())
	}
	s.warn(warnings)
	if s.runner, err = run.New(run.Options{ConfigFile: options.ConfigFile, Environ: environ, Providers: options.Providers, Logger: s.log}); err != nil {
		return err
	}
	s.machine = (*setup.Setup)(s.runner).Machine()
	if err := s.cast(); err != nil {
		return err
	}
	s.checkEnviron = checkEnviron(environ, s.players())
	if s.repo, err = openRepository(ctx, s.file.Repo.Text, s.checkEnviron); err != nil {
		return s.file.Repo.Errorf("%s: %v; name a git repository, from this file's directory", s.file.Repo.Text, err)
	}
	began, err := s.openDirectory(home)
	if err != nil {
		return err
	}
	if s.manifest, err = s.describe(ctx, began); err != nil {
		return err
	}
	if change := s.manifest.changeFrom(began); began.Verified && change != "" {
		return fmt.Errorf("%s is not the sweep that began in %s: %s; undo the change, or name another --out", options.File, options.Out, change)
	}
	s.repo.marker = s.marker()
	return s.loadTrials()
}

func (s *Sweep) openDirectory(home string) (began *manifest, err error) {
	if s.options.Out == "" {
		return newManifest(), nil
	}
	if s.options.Out, err = filepath.Abs(config.ExpandHome(s.options.Out, home)); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	if began, err = readManifest(s.options.Out); err != nil || s.options.DryRun {
		return began, err
	}
	if s.lock, err = lock(s.options.Out); err != nil {
		return nil, err
	}
	return readManifest(s.options.Out) // the lock's last holder may have begun it since
}

// describe returns the manifest of the sweep as it is written now.
func (s *Sweep) describe(ctx context.Context, began *manifest) (*manifest, error) {
	const longestName = 128
	m := &manifest{
		Format: format, ID: began.ID, Name: cmp.Or(began.Name, plaintext.Shorten(plaintext.Printable(filepath.Base(s.options.Out)), longestName)),
		Verified: began.Verified, Repeats: s.file.Repeats, CheckTimeoutMs: s.file.CheckTimeoutMs,
	}
	for _, arm := range s.arms {
		m.Arms = append(m.Arms, arm.setting)
	}
	if judge := s.file.Judge; judge != nil {
		m.Judge = &judging{setting: s.judge.setting, Criteria: judge.Criteria.Text, Repeats: judge.Repeats}
	}
	commits := map[string]string{"": ""}
	for _, written := range s.file.Tasks {
		for _, name := range []config.Placed{written.Base, written.Reference} {
			if _, known := commits[name.Text]; known {
				continue
			}
			commit, err := s.repo.resolve(ctx, s.file.Repo.Text, began.pinned(name.Text))
			if err != nil {
				return nil, name.Errorf("%q is no commit of %s (%v); name one that it has", began.pinned(name.Text), s.file.Repo.Text, err)
			}
			commits[name.Text] = commit
		}
		m.Tasks = append(m.Tasks, task{
			Name: written.Name, Prompt: written.Prompt, Check: written.Check.Text, HeldOut: written.HeldOut,
			Base: revision{written.Base.Text, commits[written.Base.Text]}, Reference: revision{written.Reference.Text, commits[written.Reference.Text]},
		})
	}
	return m, nil
}

// Begin verifies the checks, unless an earlier invocation has. An error is bad input, and nothing has been spent.
func (s *Sweep) Begin(ctx context.Context) error {
	if s.manifest.Verified {
		return nil
	}
	for _, p := range s.players() {
		if p.dry.Skip != "" && !isQuota(provider.Reason(p.dry.Skip)) {
			return p.at.Errorf("%s cannot run here: %s", p.Name, p.dry.SkipMessage)
		}
	}
	path := filepath.Join(s.options.Out, manifestFile)
	if err := writeJSON(path, s.manifest); err != nil { // first, so that the next invocation finds what a killed one leaves
		return err
	}
	defer s.tidy(context.WithoutCancel(ctx))
	if err := s.verify(ctx); err != nil {
		return err
	}
	s.manifest.Verified = true
	return writeJSON(path, s.manifest)
}

func (s *Sweep) warn(warnings []string) {
	for i, warning := range warnings {
		if !slices.Contains(warnings[:i], warning) {
			s.log.Warn(warning)
		}
	}
}

// mask hides every player's secrets in a text.
func (s *Sweep) mask(text string) string {
	for _, p := range s.players() {
		text = p.chain.Secrets.Text(text)
	}
	return strings.ToValidUTF8(text, "?")
}
