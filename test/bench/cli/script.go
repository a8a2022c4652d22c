package main

import (
	"embed"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed testdata
var parts embed.FS

// script is what one CLI says and writes in one session.
type script struct {
	name, version string
	session       string
	record        string // the path of its transcript or rollout
}

func claude(args []string) script {
	session := newSession(time.Now())
	if i := slices.Index(args, "--session-id"); i >= 0 {
		session = args[i+1]
	}
	workdir, _ := os.Getwd()
	project := filepath.Join(os.Getenv("HOME"), ".claude", "projects", strings.ReplaceAll(workdir, "/", "-"))
	return script{name: "claude", version: "2.1.358 (Claude Code)", session: session, record: filepath.Join(project, session+".jsonl")}
}

func codex() script {
	now := time.Now()
	session := newSession(now)
	rollout := now.Format("2006/01/02/rollout-2006-01-02T15-04-05-") + session + ".jsonl"
	return script{name: "codex", version: "codex-cli 0.177.3", session: session, record: filepath.Join(os.Getenv("HOME"), ".codex", "sessions", rollout)}
}

// newSession is a UUID of version 7, which begins with its time.
func newSession(now time.Time) string {
	hex := func(n int64) string { return strconv.FormatInt(1<<48|n, 16)[1:] }
	born := hex(now.UnixMilli())
	return born[:8] + "-" + born[8:] + "-7000-8000-" + hex(int64(os.Getpid()))
}

func (s script) lines(part string) string {
	text, err := parts.ReadFile("testdata/" + s.name + "-" + part + ".jsonl")
	check(err)
	return strings.ReplaceAll(string(text), "$SESSION", s.session)
}
