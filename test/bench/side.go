package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// scripted is the work of every run, on the fake CLI and on the stand-in API.
var scripted = work{reply: reply, input: 100, output: 20, cacheRead: 3000, cacheWrite: 450}

// side is one command of a comparison, in a world of its own, and its figures.
type side struct {
	*harness.World
	argv []string
	read func(stdout string) (work, error)

	wall, cpu, memory series
}

// onRealCLI is a world with no conductor, as the other side posts to none.
func onRealCLI(t harness.T) *harness.World {
	w := harness.New(t)
	delete(w.Env, "CONDUCTOR_BASE_URL")
	w.Link("codex", harness.Codex.Path(t)) // without the harness's shell script
	step := standin.Step{Text: reply, Forever: true, Tokens: &pricing.Tokens{
		Input: scripted.input, Output: scripted.output, CacheRead: scripted.cacheRead, CacheWriteShort: scripted.cacheWrite,
	}}
	w.API.Script(standin.Anthropic, step)
	w.API.Script(standin.OpenAI, step)
	return w
}

// flood is what the fake CLI prints before its reply.
type flood struct{ events, callEvery int }

func onFakeCLI(t harness.T, f flood) *harness.World {
	w := onRealCLI(t)
	for _, v := range vendors() {
		w.Link(v.program, install(w, harness.Program(t, "test/bench/cli")))
	}
	w.Env["BENCH_EVENTS"], w.Env["BENCH_CALL_EVERY"] = strconv.Itoa(f.events), strconv.Itoa(f.callEvery)
	return w
}

func (v vendor) byLauncher(w *harness.World) *side {
	w.LLM(harness.Map{"provider": v.provider, "model": v.model, "effort": effort})
	return &side{World: w, argv: []string{install(w, harness.Launcher(w.T)), "run", "--output", "json"}, read: readLauncher}
}

func (v vendor) bySDK(w *harness.World) *side {
	script := filepath.Join(harness.Root(w.T), "test/bench/sdk", v.script)
	return &side{World: w, argv: []string{w.Bin + "/node", script, w.Bin + "/" + v.program, v.model, effort, prompt}, read: v.read}
}

func (v vendor) byItself(w *harness.World) *side {
	return &side{World: w, argv: append([]string{w.Bin + "/" + v.program}, v.bare...), read: v.read}
}

// interleave runs each side once a round, in a new order each time, so that a
// change in the machine's speed falls on all alike. A first round is not counted.
func interleave(rounds int, sides ...*side) {
	order := rand.New(rand.NewPCG(1, 2))
	for round := range 1 + rounds {
		for _, i := range order.Perm(len(sides)) {
			s := sides[i]
			if wall, cpu, memory := s.run(); round > 0 {
				s.wall, s.cpu, s.memory = append(s.wall, wall), append(s.cpu, cpu), append(s.memory, memory)
			}
		}
	}
}

func (s *side) run() (wall, cpu, memory float64) {
	figures := s.Path("figures")
	cmd := s.Command(harness.Program(s.T, "test/bench/meter"), append([]string{figures}, s.argv...)...)
	cmd.Stdin = strings.NewReader(prompt)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr // or a failure would log every earlier run's
	code := s.StartCommand(cmd).Code()
	done, err := s.read(stdout.String())
	if code != 0 || err != nil || done != scripted {
		s.T.Fatalf("%q exited with %d and reported %+v, want %+v (%v)\n%s", s.argv, code, done, scripted, err, &stderr)
	}
	var wallTime, cpuTime time.Duration
	var kibibytes int
	_, err = fmt.Sscan(s.Read(figures), &wallTime, &cpuTime, &kibibytes)
	must(s.T, err)
	return milliseconds(wallTime), milliseconds(cpuTime), megabytes(kibibytes << 10)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func megabytes(bytes int) float64 { return float64(bytes) / 1e6 }

// install copies a program into the world, as users get theirs. The file that
// the linker wrote sits in the page cache in small pieces, and starts 2 ms slower.
func install(w *harness.World, program string) string {
	content, err := os.ReadFile(program)
	must(w.T, err)
	path := w.Path("installed-" + filepath.Base(program))
	must(w.T, os.WriteFile(path, content, 0o700))
	return path
}
