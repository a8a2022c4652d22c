package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	megabyte   = 1 << 20
	lingerFlag = "--linger"
	// forever is long past any test, yet a process that a failed one leaks does end.
	forever = 10 * time.Minute
)

type object map[string]any

// dialect is how one CLI says each thing, on its stream and in its files.
type dialect interface {
	session() string
	begin()
	callTool(command string)
	toolResult(output string) object
	reply(text string)
	hitQuota()
	// stop writes what the CLI does on a signal, and returns its exit code.
	stop(syscall.Signal) int
}

// play is one scripted run. Its lock keeps a signal from splitting a step.
type play struct {
	mu  sync.Mutex
	cli dialect
}

func newPlay(cli dialect) *play {
	p := &play{cli: cli}
	signal.Ignore(syscall.SIGPIPE) // the real CLIs work on with nobody reading
	stops := []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP}
	if setting("IGNORE_SIGNALS", "") != "" {
		signal.Ignore(stops...)
		return p
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, stops...)
	go func() {
		received, _ := (<-signals).(syscall.Signal)
		p.mu.Lock()
		os.Exit(cli.stop(received))
	}()
	return p
}

func (p *play) perform() (code int) {
	p.step("start", p.cli.begin)
	if setting("GRANDCHILD", "") != "" {
		leaveGrandchild()
	}
	for range number("TURNS", 1) - 1 {
		p.step("call", func() { p.cli.callTool(setting("TOOL", "true")) })
		p.step("tool", func() {})
		output := useTool()
		p.mu.Lock()
		emit(p.cli.toolResult(output))
		p.mu.Unlock()
	}
	p.flood()
	switch end := setting("END", ""); end {
	case "":
		p.step("call", func() { p.cli.reply(setting("REPLY", "done")) })
	case "quota":
		p.mu.Lock()
		p.cli.hitQuota()
		p.mu.Unlock()
		code = 1
	default:
		fail("fakecli: " + end)
	}
	p.step("result", func() {})
	if setting("HANG", "") != "" {
		time.Sleep(forever)
	}
	return code
}

func (p *play) step(what string, do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if log := setting("LOG", ""); log != "" {
		appendTo(log, fmt.Appendf(nil, "%s %d %s\n", what, os.Getpid(), p.cli.session()))
	}
	do()
}

func useTool() string {
	pause, err := time.ParseDuration(setting("PAUSE", "0s"))
	check(err)
	time.Sleep(pause)
	var output []byte
	if command := setting("TOOL", ""); command != "" {
		shell := exec.Command("/bin/sh", "-c", command)
		shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		output, _ = shell.CombinedOutput()
	}
	for gate, began := setting("GATE", ""), time.Now(); gate != "" && time.Since(began) < forever; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(gate); err == nil {
			break
		}
	}
	return string(output)
}

func (p *play) flood() {
	if size := number("LINE_MB", 0); size > 0 {
		head, rest, _ := bytes.Cut(encode(p.cli.toolResult("FILL")), []byte("FILL"))
		_, _ = os.Stdout.Write(head)
		repeat(os.Stdout, []byte("x"), size*megabyte)
		_, _ = os.Stdout.Write(rest)
	}
	repeat(os.Stderr, []byte("a noisy warning\n"), number("STDERR_MB", 0)*megabyte)
}

// repeat writes size bytes of a pattern whose length is a power of two.
func repeat(to *os.File, pattern []byte, size int) {
	const blockSize = 64 << 10
	if size == 0 {
		return
	}
	block := bytes.Repeat(pattern, blockSize/len(pattern))
	for range size / blockSize {
		_, _ = to.Write(block)
	}
}

// leaveGrandchild returns once the grandchild is deaf to signals.
func leaveGrandchild() {
	self, err := os.Executable()
	check(err)
	ready, theirs, err := os.Pipe()
	check(err)
	child := exec.Command(self, lingerFlag)
	child.Stdout, child.Stderr, child.ExtraFiles = os.Stdout, os.Stderr, []*os.File{theirs}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	check(child.Start())
	_ = theirs.Close()
	_, _ = ready.Read(make([]byte, 1))
}

func linger() {
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	_ = os.NewFile(3, "ready").Close()
	time.Sleep(forever)
}

// MarshalJSON leads with the members that the real CLIs lead with, since a
// reader that stops early is only as fast as their order allows.
func (o object) MarshalJSON() ([]byte, error) {
	names := []string{"id", "tool_use_id", "type", "subtype", "role", "model"}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	var members [][]byte
	for _, name := range names {
		if value, present := o[name]; present {
			text, err := json.Marshal(value)
			if err != nil {
				return nil, err
			}
			members = append(members, fmt.Appendf(nil, "%q:%s", name, text))
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func encode(event object) []byte {
	line, err := json.Marshal(event)
	check(err)
	return append(line, '\n')
}

func emit(event object) { _, _ = os.Stdout.Write(encode(event)) }

func appendTo(path string, line []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	check(err)
	_, err = file.Write(line)
	check(err)
	check(file.Close())
}

func timestamp() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000Z") }
