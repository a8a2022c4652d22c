package promises

import (
	"flag"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

var recordLatest = flag.Bool("record-state", false, "write the last of the releases' fixtures anew; it needs valkey-server on PATH")

// recordState writes a fixture. It changes only paths, to $WORLD and $FAKECLI, adds a dummy token, and shortens two long files.
func recordState(t *testing.T, release string) {
	harness.StayInOneDay()
	began := time.Now().UTC()
	target := filepath.Join(harness.Root(t), "test/promises/testdata", release)
	remove(t, target)
	keep := func(w *harness.World, dirs ...string) {
		paths := strings.NewReplacer(w.Dir, "$WORLD", harness.Program(t, "test/fakecli"), "$FAKECLI")
		for _, dir := range dirs {
			for name, content := range filesIn(t, w.Path(dir)) {
				w.Write(filepath.Join(target, dir, name), paths.Replace(content))
			}
		}
	}

	w := harness.NewOnFake(t, "FAKE_TURNS=2", "FAKE_TOOL=echo right >answer")
	w.API.Script(standin.Anthropic, standin.Reply(`{"reason":"It is tidy.","verdict":"PASS"}`), standin.Reply(`{"reason":"It is not.","verdict":"FAIL"}`))
	w.Launcher(setUpSweep(w)...).Exits(0)
	keep(w, "work/swept")

	w = harness.NewOnFake(t)
	w.Env["LAUNCHER_FLEET_URL"] = startValkey(t)
	playRejectedSession(t, w)
	playHandoff(w)
	playFailures(t, w)
	w.Write("state/token", harness.APIToken+"\n")
	keep(w, "state", "home/.claude/projects")

	ledger := w.Read("state/ledger.jsonl")
	beforeLast := strings.LastIndex(strings.TrimSpace(ledger), "\n")
	ledger = ledger[:beforeLast] + "$PADDING" + ledger[beforeLast:]
	scrapeLong(w, ledger)
	w.Write("long/ledger.jsonl", ledger)
	keep(w, "long")

	playThinnedRun(t, w)
	keep(w, "thinned")
	w.Write(target+"/recorded", began.Format(time.RFC3339)+" "+time.Now().UTC().Format(time.RFC3339)+"\n")
}

// scrapeLong returns the metrics of the state directory "long", whose ledger it pads until its totals are worth saving.
func scrapeLong(w *harness.World, ledger string) string {
	w.Write("long/ledger.jsonl", strings.Replace(ledger, "$PADDING", strings.Repeat(" ", 4<<20), 1))
	w.Env["LAUNCHER_STATE_DIR"] = w.Path("long")
	return w.Launcher("metrics").Exits(0).Stdout()
}

func startValkey(t *testing.T) (url string) {
	program, err := exec.LookPath("valkey-server")
	if err != nil {
		t.Fatal(err)
	}
	w, address := harness.New(t), harness.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	server := w.StartCommand(w.Command(program, "--bind", host, "--port", port, "--save", ""))
	server.Await("Valkey to listen", func() bool { return strings.Contains(server.Stdout(), "Ready to accept connections") })
	return "redis://" + address
}

// setUpSweep makes the same commits each time, and returns the sweep's command.
func setUpSweep(w *harness.World) []string {
	w.UseAPIKeys()
	w.LLM(harness.Map{"provider": "claude-cli", "providers": harness.Map{
		"claude-cli": harness.Map{"command": harness.Program(w.T, "test/fakecli"), "model": "claude-opus-5-5"},
		"anthropic":  harness.Map{"model": "claude-opus-5-5"},
	}})
	w.Shell(`export GIT_AUTHOR_DATE=2026-12-01T12:00:00Z GIT_COMMITTER_DATE=2026-12-01T12:00:00Z
		git init -q shop && cd shop && git commit -q --allow-empty -m Start && git tag start
		echo right >answer && echo 'grep -x right answer' >test.sh && git add . && git commit -qm Solve`)
	w.Write("work/task.md", "Answer.")
	w.Write("work/criteria.md", "It is tidy.")
	w.Write("work/sweep.yaml", `repo: shop
arms: [{name: low, effort: low}, {name: high, effort: high}]
tasks: [{name: answer, prompt: task.md, check: sh test.sh, base: start, holdout: {from: main, paths: [test.sh]}}]
judge: {provider: anthropic, prompt: criteria.md}
`)
	return []string{"sweep", "sweep.yaml", "--out", "swept"}
}

// playRejectedSession also leaves a reading, and an event that the conductor refused. The conductor is down from then on.
func playRejectedSession(t *testing.T, w *harness.World) {
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
	w.API.Script(standin.Anthropic, standin.Step{Text: "Begun.", QuotaUsed: 0.25})
	w.Conductor.Always(standin.Answer{Status: 400})
	session := w.Run("Begin.", "--run-id", "begun").Exits(0).Result().Event.SessionID
	w.Conductor.Always(standin.Answer{Status: 503})
	w.API.Script(standin.Anthropic, standin.Fail(standin.RejectHistory))
	w.Run("Go on.", "--run-id", "rejected", "--resume", session).Exits(0)
	remove(t, w.Path("home/.claude"))
}

// playHandoff leaves a session with kept settings, whose work has gone on to another vendor.
func playHandoff(w *harness.World) {
	useFakes(w, 100, "claude-cli", "codex-cli")
	w.Write("work/kept/README", "")
	w.Run("Plan it.", "--run-id", "kept", "--workdir", "kept", "--max-turns", "7", "--repo", "acme/shop", "--issue", "42", "--label", "team=web").Exits(0)
	w.Run("Do it.", "--run-id", "handed", "--workdir", "kept", "--continue", "--provider", "codex-cli").Exits(0)
}

// playFailures leaves a failed task, a cooldown, a stored result, and a killed server's run that holds a task.
func playFailures(t *testing.T, w *harness.World) {
	useFakes(w, 100, "claude-cli")
	w.Env["FAKE_TURNS"], w.Env["FAKE_TOOL"], w.Env["FAKE_END"] = "2", "echo pushed", "crash"
	w.Run("Push it.", "--run-id", "crashed", "--task", "failed-task", "--no-fallback").Exits(1)
	w.Env["FAKE_TURNS"], w.Env["FAKE_END"] = "1", "quota"
	w.Run("Work.", "--run-id", "limited", "--provider", "codex-cli", "--no-fallback").Exits(75)

	w.Env["FAKE_TURNS"], w.Env["FAKE_TOOL"], w.Env["FAKE_END"] = "2", "echo merged", ""
	server := w.Serve()
	server.Run(harness.Map{"prompt": "Work.", "runId": "stored"})
	server.Post(harness.Map{"prompt": "Merge it.", "runId": "killed", "task": "killed-task", "env": harness.Map{"FAKE_GATE": w.Path("gate")}})
	server.Await("the tool in the journal and the record", func() bool {
		for name, journal := range filesIn(t, w.State+"/runs") {
			if strings.Contains(journal, "killed-task") && strings.Contains(journal, "echo merged") {
				return strings.Contains(filesIn(t, w.State+"/records")[name], "echo merged")
			}
		}
		return false
	})
	server.Signal(syscall.SIGKILL).Wait()
	harness.Eventually(t, "the CLI to stop", func() bool { return len(w.Strays()) == 0 })
}

// playThinnedRun leaves the state directory "thinned", with a run that was killed when it had more steps
// than a record keeps. Its latest steps are in a file of their own, and the thousands before them are cut.
func playThinnedRun(t *testing.T, w *harness.World) {
	dir := w.Path("thinned")
	w.Env["LAUNCHER_STATE_DIR"], w.Env["LAUNCHER_FLEET_URL"], w.Env["CONDUCTOR_BASE_URL"] = dir, "", ""
	w.Env["FAKE_TURNS"], w.Env["FAKE_TOOL"], w.Env["FAKE_HANG"] = "2600", "", "1"
	run := w.StartRun("Go far.", "--run-id", "thinned")
	run.Await("the reply among the latest steps", func() bool {
		tails, _ := filepath.Glob(dir + "/records/*.tail")
		return len(tails) == 1 && strings.Contains(w.Read(tails[0]), `"done"`)
	})
	run.Signal(syscall.SIGKILL).Wait()
	w.Launcher("flush").Exits(0)
	steps := regexp.MustCompile(`(?m)^\{"step":.*\n`)
	for name, content := range filesIn(t, dir+"/records") {
		if filepath.Ext(name) == ".jsonl" {
			w.Write(dir+"/records/"+name, steps.ReplaceAllString(content, ""))
		}
	}
}
