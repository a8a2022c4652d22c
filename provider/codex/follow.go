package codex

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/provider/internal/watch"
)

const (
	// clockSlack allows for a file system whose clock is not this machine's.
	clockSlack = time.Minute
	// scanShare keeps looking for new files to a twentieth of a run's time.
	scanShare = 20
	// maxScanGap keeps one scan that was slow by chance from hiding a sub-agent for long.
	maxScanGap = 250 * time.Millisecond
)

// follower feeds a tally from a session's rollouts as they grow.
type follower struct {
	tally
	checkpoint

	tails    []*tail // the main thread's first
	judged   map[string]bool
	nextScan time.Time

	watched        int // of tails
	watchesFolders bool
}

func newFollower(request provider.Request, from checkpoint) *follower {
	f := &follower{checkpoint: from}
	f.log, f.notes, f.region = steps.New(request), &f.Notes, from.Region
	f.prices = request.Prices
	f.turns, f.warnings.Mask = map[string]bool{}, request.Mask
	return f
}

// tail is a position in one thread's rollout.
type tail struct {
	rolloutFile
	thread *thread
	start  int64 // where this run's lines begin
}

func (f *follower) found() bool { return len(f.tails) > 0 }

// poll reads what is new, and says whether anything was. Unless thorough, it
// may put off looking for new files, and at those of sub-agents that have ended.
func (f *follower) poll(thorough bool) (grew bool) {
	scan := f.Session != "" && (thorough || !time.Now().Before(f.nextScan))
	if !f.found() && scan {
		f.timeScan(f.findMain)
	}
	if !f.found() {
		return false
	}
	advance := func(all bool) {
		for i, tail := range f.tails {
			if all || i == 0 || tail.thread.running {
				grew = f.advance(tail) || grew
			}
		}
	}
	advance(false)
	if scan && (f.hasDelegated() || thorough && f.couldHaveDelegated()) {
		f.timeScan(func() {
			f.findSubagents()
			advance(true)
		})
	}
	return grew
}

func (f *follower) hasDelegated() bool { return f.delegated || len(f.subagents) > 0 }

// couldHaveDelegated is false for a run whose one call was its reply.
func (f *follower) couldHaveDelegated() bool {
	return f.usedTools || f.responses > 1 || f.responses == 1 && !f.itemized
}

// watchWith keeps a watcher on the rollouts, and on the folders in which one may yet appear.
func (f *follower) watchWith(watcher *watch.Watcher) {
	for _, tail := range f.tails[f.watched:] {
		watcher.Add(tail.Path)
	}
	f.watched = len(f.tails)
	expects := !f.found() || f.hasDelegated()
	if !expects && !f.watchesFolders {
		return
	}
	f.watchesFolders = expects
	for _, dir := range dayFolders(f.Home, f.Started, time.Now()) {
		if expects {
			watcher.Add(dir)
		} else {
			watcher.Remove(dir)
		}
	}
}

func (f *follower) timeScan(scan func()) {
	began := time.Now()
	scan()
	f.nextScan = began.Add(min(scanShare*time.Since(began), maxScanGap))
}

func (f *follower) findMain() {
	if path := findRollout(f.Home, f.Session); path != "" {
		f.tails, f.judged = []*tail{{rolloutFile: rolloutAt(path), thread: &f.main, start: f.Offset}}, map[string]bool{}
		f.log.Transcript(path)
	}
}

// findSubagents adds the rollouts that name this session. A run that delegates
// may also wake a sub-agent of an earlier run, which goes on in its old file.
func (f *follower) findSubagents() {
	since := f.Started.Add(-clockSlack)
	from := since
	if born, dated := bornAt(f.Session); dated && (f.delegated || f.Offset == 0) {
		from = born
	}
	known := len(f.tails)
	eachRollout(f.Home, from, time.Now(), func(dir, name, id string) {
		if born, dated := bornAt(id); dated && born.Before(from) || f.judged[id] || strings.EqualFold(id, f.Session) {
			return
		}
		path := filepath.Join(dir, name)
		if info, err := statRollout(path); err != nil || info.ModTime().Before(since) {
			return
		}
		meta, written := metaOf(path)
		f.judged[id] = written
		if written && strings.EqualFold(meta.Session, f.Session) {
			subagent := &thread{id: id, parent: meta.Parent, task: provider.ToolCall{Name: cmp.Or(meta.Role, "default"), Input: meta.Path}}
			f.subagents, f.tails = append(f.subagents, subagent), append(f.tails, &tail{rolloutFile: rolloutAt(path), thread: subagent})
		}
	})
	// Ids sort by age, so a sub-agent is read before those that it started.
	slices.SortFunc(f.tails[known:], func(a, b *tail) int { return strings.Compare(a.thread.id, b.thread.id) })
}

// metaOf reads a rollout's first line, once that is written.
func metaOf(path string) (meta sessionMeta, written bool) {
	rollout := rolloutAt(path)
	for first := range rollout.Lines {
		return payload[sessionMeta](first), true
	}
	return meta, false
}

func (f *follower) advance(t *tail) (grew bool) {
	for line := range t.Lines {
		f.read(t.thread, line, t.Offset < t.start)
		grew = true
	}
	return grew
}

// readAll says that every rollout is there, and was read to its end.
func (f *follower) readAll() bool {
	for _, t := range f.tails {
		if !t.atEnd() {
			return false
		}
	}
	return !slices.ContainsFunc(f.finished, func(id string) bool { return !f.judged[id] })
}
