package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/internal/text/savedtext"
)

// The limits and defaults of a sweep file.
const (
	maxSweepArms        = 16
	maxSweepRepeats     = 100
	maxJudgeRepeats     = 9
	maxSweepRuns        = 10_000
	maxSweepNameBytes   = 64
	maxSweepPromptBytes = 1 << 20
	maxCheckBytes       = 64 << 10
	defaultCheckMs      = 600_000
)

// The keys of a sweep file.
var (
	sweepKeys   = []string{"repo", "repeats", "checkTimeoutMs", "arms", "tasks", "judge", "$schema"}
	armKeys     = []string{"name", "model", "effort", "provider", "profile"}
	taskKeys    = []string{"name", "prompt", "check", "base", "holdout"}
	holdoutKeys = []string{"from", "paths"}
	judgeKeys   = []string{"prompt", "repeats", "model", "effort", "provider", "profile"}
)

// Sweep is a sweep file, with the prompts that it names.
type Sweep struct {
	Repo           Placed // an absolute path
	Repeats        int
	CheckTimeoutMs int64
	Arms           []SweepArm
	Tasks          []SweepTask
	Judge          *SweepJudge // nil if there is none
	Warnings       []Warning
}

// SweepArm is one of the settings that a sweep compares.
type SweepArm struct {
	Name Placed
	SweepOverrides
}

// SweepOverrides are what an arm or the judge asks for.
type SweepOverrides struct {
	chain.Overrides
	// ByFlag has each key, under the flag that a run's error would name, such as "--effort".
	ByFlag map[string]Placed
}

// SweepTask is one piece of work that every arm does.
type SweepTask struct {
	Name, Prompt string
	Check, Base  Placed
	// Reference is the revision that has the task done, and the HeldOut files. Its text may be empty.
	Reference Placed
	HeldOut   []string
}

// SweepJudge is the model that grades each result.
type SweepJudge struct {
	Criteria Placed
	Repeats  int
	SweepOverrides
}

// Placed is a value that only its use can prove wrong, with where it was written.
type Placed struct {
	Text string
	at   chain.ConfigError
}

// Errorf blames the value.
func (p Placed) Errorf(format string, args ...any) error {
	p.at.Problem = fmt.Sprintf(format, args...)
	return &p.at
}

// placed puts text at a member of an object, or at the object if it lacks that member.
func (v value) placed(key, text string) Placed {
	member := v.field(key)
	return Placed{text, chain.ConfigError{File: v.reader.file, Line: cmp.Or(member.Node, v.Node).Line, Field: member.path}}
}

// LoadSweep reads a sweep file. A leading "~" in a path is home. An error is a *chain.ConfigError.
func LoadSweep(path, home string) (*Sweep, error) {
	file, unread := document.ReadFile(path)
	if unread != nil {
		return nil, fileError(path, unread)
	}
	documents, unread := document.Parse(path, file.Text)
	documents = slices.DeleteFunc(documents, func(root *document.Node) bool { return root.Kind == document.Null })
	switch {
	case unread != nil:
		return nil, fileError(path, unread)
	case len(documents) == 0 || documents[0].Kind != document.Object:
		return nil, &chain.ConfigError{File: path, Line: 1, Problem: "holds no sweep; give it repo, arms and tasks"}
	case len(documents) > 1:
		return nil, &chain.ConfigError{File: path, Line: documents[1].Line, Problem: "a second document; a file holds one sweep"}
	}
	r := sweepReader{reader: &reader{file: path}, home: home}
	if file.NotUTF8 != nil {
		r.warnings = append(r.warnings, Warning{Code: codeEncoding, File: path, Line: file.NotUTF8.Line, Problem: file.NotUTF8.Problem})
	}
	sweep := r.sweep(value{Node: documents[0], reader: r.reader})
	if len(r.problems) > 0 {
		return nil, r.problems[0]
	}
	sweep.Warnings = r.warnings
	return sweep, nil
}

type sweepReader struct {
	*reader
	home string
}

func (r sweepReader) sweep(root value) *Sweep {
	root.holdsOnly(sweepKeys)
	sweep := &Sweep{Repeats: root.field("repeats").repeats(maxSweepRepeats), CheckTimeoutMs: defaultCheckMs}
	if repo, ok := root.required("repo", "../shop"); ok {
		sweep.Repo = root.placed("repo", r.path(repo))
	}
	if limit := root.field("checkTimeoutMs"); !limit.unset() {
		if sweep.CheckTimeoutMs = limit.milliseconds(); sweep.CheckTimeoutMs == 0 {
			limit.failf("is 0, but a check must have a limit; use more")
		}
	}
	for _, item := range root.namedItems("arms", "[{name: high, effort: high}]", armKeys) {
		sweep.Arms = append(sweep.Arms, SweepArm{Name: item.placed("name", item.field("name").trimmed()), SweepOverrides: item.overrides()})
	}
	for _, item := range root.namedItems("tasks", "[{name: cart, prompt: cart.md, check: make test}]", taskKeys) {
		sweep.Tasks = append(sweep.Tasks, r.task(item))
	}
	if judge := root.field("judge"); judge.holdsOnly(judgeKeys) {
		sweep.Judge = &SweepJudge{
			Criteria: judge.placed("prompt", r.prompt(judge)), Repeats: judge.field("repeats").repeats(maxJudgeRepeats),
			SweepOverrides: judge.overrides(),
		}
	}
	if len(sweep.Arms) > maxSweepArms {
		root.field("arms").failf("has %d entries; keep it to %d", len(sweep.Arms), maxSweepArms)
	}
	if runs := len(sweep.Arms) * len(sweep.Tasks) * sweep.Repeats; runs > maxSweepRuns {
		root.field("tasks").failf("with the arms and repeats, these make %d runs; keep it to %d", runs, maxSweepRuns)
	}
	return sweep
}

func (r sweepReader) task(v value) SweepTask {
	task := SweepTask{Name: v.field("name").trimmed(), Prompt: r.prompt(v), Base: v.placed("base", cmp.Or(v.field("base").optionalName(), "HEAD"))}
	if check, ok := v.required("check", "make test"); ok {
		task.Check = v.placed("check", strings.TrimSpace(check.prose()))
		if len(task.Check.Text) > maxCheckBytes {
			check.failf("is over the limit of %d KiB; put it in a script", maxCheckBytes>>10)
		}
	}
	if holdout := v.field("holdout"); holdout.holdsOnly(holdoutKeys) {
		if from, ok := holdout.required("from", "the commit that did the task"); ok {
			task.Reference = holdout.placed("from", from.name())
		}
		if paths := holdout.field("paths"); !paths.unset() {
			task.HeldOut = readEach(paths.words(), value.name)
		}
	}
	return task
}

// path returns an absolute path for one from the sweep file's directory.
func (r sweepReader) path(v value) string {
	path := ExpandHome(v.trimmed(), r.home)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(r.file), path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		v.failf("%v; give an absolute path", err)
	}
	return path
}

// prompt returns the text of the file that an object's "prompt" names.
func (r sweepReader) prompt(parent value) string {
	v, ok := parent.required("prompt", "task.md")
	if !ok {
		return ""
	}
	path := r.path(v)
	data, err := savedtext.ReadFile(path, maxSweepPromptBytes)
	text, notUTF8 := savedtext.Decode(data)
	switch {
	case err != nil:
		v.failf("%v; give the path of a file that holds the prompt, from this file's directory", err)
	case len(data) > maxSweepPromptBytes:
		v.failf("%s is over the limit of %d MiB; put the bulk in the repository", path, maxSweepPromptBytes>>20)
	case strings.Contains(text, "\x00"):
		v.failf("%s has a NUL byte, so it is binary, or UTF-16 with no byte order mark; save it as UTF-8", path)
	case strings.TrimSpace(text) == "":
		v.failf("%s is empty; write the prompt in it", path)
	case notUTF8 != nil:
		v.warnf(codeEncoding, "%s", notUTF8.In(path))
	}
	return text
}

// holdsOnly is holds for an object that has no other keys than the known ones.
// An unknown one is an error here, as a slip would be paid for in every run.
func (v value) holdsOnly(known []string) bool {
	if !v.holds(document.Object) {
		return false
	}
	for _, member := range v.members(anySpelling) {
		if !member.isOneOf(known) {
			member.failf("unknown key; did you mean %q? If not, remove it", nearest(member.Key, known))
		}
	}
	return true
}

// namedItems returns the objects of a list that must have some. Their names become those of directories.
func (v value) namedItems(key, example string, known []string) (named []value) {
	list, ok := v.required(key, example)
	if !ok {
		return nil
	}
	lines := map[string]int{}
	for _, item := range list.items() {
		if !item.holdsOnly(known) {
			continue
		}
		field, ok := item.required("name", "first")
		if !ok {
			continue
		}
		name := field.name()
		if len(name) > maxSweepNameBytes || strings.HasPrefix(name, ".") || strings.Contains(name, "/") {
			field.failf("cannot name a directory; use up to %d bytes, with no / and no dot at the start", maxSweepNameBytes)
		}
		if line, isTaken := lines[anyCase(name)]; isTaken {
			field.failf("is also the name on line %d; give each its own", line)
		}
		lines[anyCase(name)] = field.Line
		named = append(named, item)
	}
	if len(named) == 0 {
		list.failf("is empty; add to it, such as %s", example)
	}
	return named
}

func (v value) overrides() SweepOverrides {
	byFlag := map[string]Placed{}
	read := func(key string) string {
		placed := v.placed(key, v.field(key).optionalName())
		byFlag["--"+key] = placed
		return placed.Text
	}
	asked := chain.Overrides{Provider: strings.ToLower(read("provider")), Model: read("model"), Effort: strings.ToLower(read("effort")), Profile: read("profile")}
	return SweepOverrides{asked, byFlag}
}

func (v value) optionalName() string {
	if v.unset() {
		return ""
	}
	return v.name()
}

func (v value) repeats(most int64) int {
	if v.unset() {
		return 1
	}
	return int(v.whole(1, most))
}
