package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rig.internal/launcher/test/harness"
)

// counts is tokens as reports show them.
type counts struct{ InputTokens, OutputTokens, CacheReadTokens, CacheCreationTokens int64 }

func (c *counts) add(other counts) {
	c.InputTokens += other.InputTokens
	c.OutputTokens += other.OutputTokens
	c.CacheReadTokens += other.CacheReadTokens
	c.CacheCreationTokens += other.CacheCreationTokens
}

func (c counts) total() int64 {
	return c.InputTokens + c.OutputTokens + c.CacheReadTokens + c.CacheCreationTokens
}

// homes writes a person's sessions in the forms of the pinned CLIs, and counts what they stand for.
type homes struct {
	*harness.World
	random *rand.Rand
	lines  []string // of source code, quoted, from which texts are made
	now    time.Time

	size   int64
	served counts
	// compactions is the part of served that Claude Code's totals and Codex's records have, and no response or token_count.
	compactions counts
}

func newHomes(w *harness.World) *homes {
	h := &homes{World: w, random: rand.New(rand.NewPCG(1, 2)), now: time.Now().UTC().AddDate(0, 0, -60).Truncate(time.Hour)}
	source, err := os.ReadFile(filepath.Join(harness.Root(w.T), "test/standin/api.go"))
	must(w.T, err)
	for line := range strings.Lines(string(source)) {
		quoted, err := json.Marshal(line)
		must(w.T, err)
		h.lines = append(h.lines, string(quoted[1:len(quoted)-1]))
	}
	return h
}

// writeHomes gives seven tenths of the bytes to Claude Code.
func writeHomes(w *harness.World, size int64) *homes {
	h := newHomes(w)
	for h.size < size*7/10 {
		h.claudeSession()
	}
	for h.size < size {
		h.codexSession()
	}
	return h
}

// around is a size with that median and a long tail.
func (h *homes) around(median float64) int {
	return 1 + int(median*math.Exp(min(h.random.NormFloat64(), 3)))
}

func (h *homes) oneIn(n int) bool { return h.random.IntN(n) == 0 }

// text is the inside of a JSON string.
func (h *homes) text(median float64) string {
	var text strings.Builder
	for i, size := h.random.IntN(len(h.lines)), h.around(median); text.Len() < size; i++ {
		text.WriteString(h.lines[i%len(h.lines)])
	}
	return text.String()
}

// opaque stands for a signature, encrypted reasoning or an image.
func (h *homes) opaque(median float64) string { return strings.Repeat("RXhh", h.around(median/4)) }

// id is a version 7 UUID of the present moment.
func (h *homes) id() string {
	ms := h.now.UnixMilli()
	return fmt.Sprintf("%08x-%04x-7%03x-8%03x-%012x", ms>>16, ms&0xffff, h.random.IntN(1<<12), h.random.IntN(1<<12), h.random.Int64N(1<<48))
}

// tick lets a moment pass, and returns the time as the CLIs write it.
func (h *homes) tick() string {
	h.now = h.now.Add(time.Duration(h.around(1500)) * time.Millisecond)
	return h.now.Format("2006-01-02T15:04:05.000Z")
}

// serve makes up the usage of a loop's call.
func (h *homes) serve(call int) counts {
	used := counts{int64(h.around(6)), int64(h.around(250)), int64(15_000 + call%100*1500), int64(h.around(1200))}
	h.served.add(used)
	return used
}

func (h *homes) write(path string, lines []string) {
	must(h.T, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	must(h.T, err)
	out := bufio.NewWriterSize(file, 1<<20) // it keeps its first error for Flush
	for _, line := range lines {
		written, _ := out.WriteString(line + "\n")
		h.size += int64(written)
	}
	must(h.T, out.Flush())
	must(h.T, file.Close())
}
