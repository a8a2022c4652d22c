package main

import (
	"fmt"
	"strings"

	"rig.internal/launcher/test/harness"
)

// handoff is a CLI's session, and the provider that takes it over. That one
// keeps no session, so every run makes the brief anew.
type handoff struct {
	from            string
	write           func(h *homes, size int) (session string)
	provider, model string
}

func handoffs() []handoff {
	return []handoff{
		{"Claude Code", (*homes).longTranscript, "openai-api", sol},
		{"Codex", (*homes).longRollout, "anthropic", opus},
	}
}

func longBriefs(t harness.T, rounds int) (rows []row) {
	for _, h := range handoffs() {
		long, longer := h.byLauncher(t, 100e6), h.byLauncher(t, 200e6)
		interleave(rounds, long, longer)
		rows = append(rows,
			under("Brief of a 100 MB session, "+h.from, "ms", long.wall, 1000),
			alone("Its CPU time", "ms", long.cpu),
			alone("Its peak memory", "MB", long.memory),
			compare("Its peak memory at 200 MB", "MB", longer.memory, "100 MB session", long.memory, atMost(1.25)))
	}
	return rows
}

// byLauncher is a side that fails unless the model gets a brief that fills most of the default budget.
func (h handoff) byLauncher(t harness.T, size int) *side {
	const leastBytes = 50_000
	w := onRealCLI(t)
	w.UseAPIKeys()
	w.LLM(harness.Map{"provider": h.provider, "model": h.model})
	argv := []string{install(w, harness.Launcher(t)), "run", "--output", "json", "--resume", h.write(newHomes(w), size)}
	return &side{World: w, argv: argv, read: func(stdout string) (work, error) {
		done, err := readLauncher(stdout)
		if err != nil {
			return done, err
		}
		requests := w.MainRequests()
		_, brief, _ := strings.Cut(strings.Join(requests[len(requests)-1].UserTexts, ""), "## Work already done")
		if len(brief) < leastBytes || !strings.Contains(brief, "Its output ends") {
			return done, fmt.Errorf("the brief has %d bytes: %.500s", len(brief), brief)
		}
		return done, nil
	}}
}

func (h *homes) longTranscript(size int) string {
	t := &transcript{homes: h, session: h.id(), totals: &counts{}}
	grow(&t.lines, size, func(int) { t.work(t.around(8)) })
	h.write(h.Home+"/.claude/projects/-src-shop/"+t.session+".jsonl", t.lines)
	return t.session
}

func (h *homes) longRollout(size int) string {
	id := h.id()
	r := &rollout{homes: h, session: id, thread: id}
	path := r.begin()
	grow(&r.lines, size, r.work)
	h.write(path, r.lines)
	return id
}

// grow adds turns until the lines have that many bytes.
func grow(lines *[]string, size int, add func(turn int)) {
	for turn, counted := 0, 0; size > 0; turn++ {
		add(turn)
		for _, line := range (*lines)[counted:] {
			size -= len(line)
		}
		counted = len(*lines)
	}
}
