package codex

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"rig.internal/launcher/provider/internal/intake"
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
}

// tail is a position in one thread's rollout.
type tail struct {
	intake.Tail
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
	hasDelegated := f.delegated || len(f.subagents) > 0
	couldHaveDelegated := len(f.calls) > 0 && !f.onlyReplied()
	if scan && (hasDelegated || thorough && couldHaveDelegated) {
		f.timeScan(func() {
			f.findSubagents()
			advance(true)
		})
	}
	return grew
}

// onlyReplied says that the run's one call was its reply, so it started no sub-agent.
func (f *follower) onlyReplied() bool { return len(f.calls) == 1 && f.main.replied }

func (f *follower) timeScan(scan func()) {
	began := time.Now()
	scan()
	f.nextScan = began.Add(min(scanShare*time.Since(began), maxScanGap))
}

func (f *follower) findMain() {
	if path := findRollout(f.Home, f.Session); path != "" {
		f.tails, f.judged = []*tail{{Tail: intake.Tail{Path: path}, thread: &f.main, start: f.Offset}}, map[string]bool{}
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
	eachRollout(f.Home, from, time.Now(), func(dir, name, id string) {
		if born, dated := bornAt(id); dated && born.Before(from) || f.judged[id] || strings.EqualFold(id, f.Session) {
			return
		}
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || info.ModTime().Before(since) {
			return
		}
		session, written := sessionOf(path)
		f.judged[id] = written
		if written && strings.EqualFold(session, f.Session) {
			subagent := &thread{}
			f.subagents, f.tails = append(f.subagents, subagent), append(f.tails, &tail{Tail: intake.Tail{Path: path}, thread: subagent})
		}
	})
}

// sessionOf reads the session that a rollout's first line names, once that line is written.
func sessionOf(path string) (session string, written bool) {
	rollout := intake.Tail{Path: path}
	for first := range rollout.Lines {
		return payload[sessionMeta](first).Session, true
	}
	return "", false
}

func (f *follower) advance(t *tail) (grew bool) {
	if !t.Grown() {
		return false
	}
	for line := range t.Lines {
		f.read(t.thread, line, t.Offset < t.start)
	}
	return true
}

// inexact says that the rollouts may not have all that was served, or were not all read.
func (f *follower) inexact() bool {
	for _, t := range f.tails {
		if info, err := os.Stat(t.Path); err != nil || info.Size() > t.Offset {
			return true
		}
	}
	return f.damaged
}
