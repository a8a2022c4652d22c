package reports

import (
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// person drives a CLI by hand.
type person struct {
	*harness.World
	cli    harness.CLI
	vendor standin.Vendor
	// served has the requests that the person's own commands made.
	served []standin.Request
}

func onEachCLI(t *testing.T, clis []harness.CLI, test func(*testing.T, *person)) {
	t.Parallel()
	for _, cli := range clis {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			p := &person{World: harness.New(t), cli: cli, vendor: standin.OpenAI}
			p.LLM(harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol"})
			if cli != harness.Codex {
				p.vendor = standin.Anthropic
				p.UseClaude(cli)
				p.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
			}
			test(t, p)
		})
	}
}

// ask starts a session, or does how ("resume" or "fork") to one, and returns the session that it ended in.
func (p *person) ask(how, session string, steps ...standin.Step) string {
	p.API.Script(p.vendor, steps...)
	before := len(p.API.Requests())
	argv := []string{"claude", "-p", "--output-format", "json", "--model", "claude-opus-5-5", "--permission-mode", "bypassPermissions"}
	more := map[string][]string{"resume": {"--resume", session}, "fork": {"--resume", session, "--fork-session"}}
	member := `"session_id":"`
	if p.cli == harness.Codex {
		argv = []string{"codex", "exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", "--model", "gpt-6.1-sol"}
		more, member = map[string][]string{"resume": {"resume", session}, "fork": {"fork", session}}, `"thread_id":"`
	}
	argv = append(append(argv, more[how]...), "Go on.")
	_, rest, _ := strings.Cut(p.StartCommand(p.Command(argv[0], argv[1:]...)).Exits(0).Stdout(), member)
	p.served = append(p.served, p.API.Requests()[before:]...)
	id, _, _ := strings.Cut(rest, `"`)
	return id
}

type sessionsRow struct {
	Category                                                        string
	InexactRuns                                                     int
	InputTokens, OutputTokens, CacheReadTokens, CacheCreationTokens int64
	CostUSD                                                         pricing.USD
}

type sessionsReport struct {
	Rows  []sessionsRow
	Total sessionsRow
	Notes []string
}

func (p *person) report(args ...string) (report sessionsReport, imported sessionsRow) {
	p.Launcher(append([]string{"usage", "--sessions", "--by", "category", "--output", "json"}, args...)...).Exits(0).Decode(&report)
	for _, row := range report.Rows {
		if row.Category == "imported" {
			imported = row
		}
	}
	return report, imported
}

func (p *person) assertTokens(what string, got sessionsRow, requests []standin.Request) {
	p.T.Helper()
	var want pricing.Tokens
	for _, request := range requests {
		want = want.Add(request.Served)
	}
	if diff := cmp.Diff(
		[]int64{want.Input, want.Output, want.CacheRead, want.CacheWriteShort + want.CacheWriteLong},
		[]int64{got.InputTokens, got.OutputTokens, got.CacheReadTokens, got.CacheCreationTokens},
	); diff != "" {
		p.T.Errorf("%s (-served +reported):\n%s", what, diff)
	}
}

func modified(t *testing.T, dirs ...string) map[string]time.Time {
	times := map[string]time.Time{}
	for _, dir := range dirs {
		err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				times[path] = info.ModTime()
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return times
}

var everyCLI = []harness.CLI{harness.Claude, harness.ClaudeFleet, harness.Codex}

func TestSessionsThatPassBetweenALauncherAndAPersonCountOnce(t *testing.T) {
	onEachCLI(t, everyCLI, func(t *testing.T, p *person) {
		done := standin.Reply("Done.")
		p.API.Script(p.vendor, standin.Step{Thinking: "A thought.", Text: "A remark.", Shell: "true"}, done)
		session := p.Run("Begin.").Exits(0).Result().Event.SessionID
		p.ask("resume", session, standin.Step{Thinking: "A thought.", Text: "A remark.", Shell: "true"}, done)
		fork := p.ask("fork", session, done)
		p.API.Script(p.vendor, done)
		p.Run("Go on.", "--resume", fork).Exits(0)

		before := modified(t, p.Home, p.State)
		report, imported := p.report()
		p.assertTokens("all", report.Total, p.API.Requests())
		p.assertTokens("imported", imported, p.served)
		if want := p.ListPrice(usage.Event{Timestamp: time.Now()}, p.served); imported.CostUSD != want {
			t.Errorf("imported costs %v, want %v", imported.CostUSD, want)
		}
		// The older Claude Code's files would not show a response that had ended in an error.
		if exact := imported.InexactRuns == 0; exact != (p.cli != harness.ClaudeFleet) {
			t.Errorf("exact is %t", exact)
		}
		p.Link("home", p.Home)
		again, _ := p.report(p.Home, p.Bin+"/home", p.CodexHome, p.Home)
		if diff := cmp.Diff(report.Rows, again.Rows); diff != "" {
			t.Errorf("a home that is named several times (-once +so):\n%s", diff)
		}
		if diff := cmp.Diff(before, modified(t, p.Home, p.State)); diff != "" {
			t.Errorf("the reports wrote files:\n%s", diff)
		}
	})
}

func TestImportedSubagentsAndCompactionCountOnceInASessionAndItsFork(t *testing.T) {
	onEachCLI(t, everyCLI, func(t *testing.T, p *person) {
		p.Env["CLAUDE_CODE_FORK_SUBAGENT"] = "1"
		p.API.ScriptSubagents(p.vendor, standin.Reply("A report."))
		delegate := standin.Step{Subagent: &standin.Subagent{Prompt: "Do a part.", Fork: p.cli != harness.ClaudeFleet}}
		done := standin.Step{Text: "Done.", Forever: true}
		session := p.ask("", "", standin.Shell("true"), delegate, standin.Step{Shell: "true", FillContext: true}, done)
		p.ask("fork", session, done)

		_, imported := p.report()
		p.assertTokens("imported", imported, p.API.Requests())
		// Only Codex records each call of a sub-agent and of a compaction.
		if exact := imported.InexactRuns == 0; exact != (p.cli == harness.Codex) {
			t.Errorf("exact is %t", exact)
		}
	})
}

func TestAnImportedSessionWithAFlawedResponseIsInexact(t *testing.T) {
	onEachCLI(t, []harness.CLI{harness.Claude, harness.Codex}, func(t *testing.T, p *person) {
		flaws := []standin.Step{{Text: "Half.", Fault: standin.BreakOff}, {Text: "Half.", Fault: standin.Cut}, {Shell: "true", NoUsage: true}}
		for _, flawed := range flaws {
			p.ask("", "", flawed, standin.Reply("Done."))
		}
		if _, imported := p.report(); imported.InexactRuns != len(flaws) {
			t.Errorf("%d of %d sessions are inexact", imported.InexactRuns, len(flaws))
		}
	})
}

func TestARunIsNotImportedInFlightNorDeadNorClosed(t *testing.T) {
	onEachCLI(t, []harness.CLI{harness.Claude, harness.Codex}, func(t *testing.T, p *person) {
		p.API.Script(p.vendor, standin.Shell("true"), standin.Shell("true"), standin.Step{Fault: standin.Stall})
		run := p.StartRun("Begin.")
		p.AwaitRequests(3)
		// With another state directory the run is a stranger's, which shows that its files have tokens.
		run.Await("its usage on disk", func() bool {
			p.Env["LAUNCHER_STATE_DIR"] = p.Path("another")
			defer func() { p.Env["LAUNCHER_STATE_DIR"] = p.State }()
			_, imported := p.report()
			return imported.OutputTokens > 0
		})
		for _, next := range []func(){func() {}, func() { run.Signal(syscall.SIGKILL).Wait() }} {
			next()
			report, _ := p.report()
			p.assertTokens("before it is closed", report.Total, nil)
			harness.AssertContains(t, strings.Join(report.Notes, "\n"), "under way or not yet closed: 1 run")
		}
		p.Launcher("flush").Exits(0)
		p.ask("resume", p.Ledger()[0].SessionID, standin.Reply("Done."))
		_, imported := p.report()
		p.assertTokens("imported", imported, p.served)
	})
}

func TestTheSessionOfAHopThatARunLeftIsNotImported(t *testing.T) {
	t.Parallel()
	p := &person{World: harness.New(t)}
	p.LLM(harness.Map{
		"provider": "claude-cli", "model": "claude-opus-5-5", "fallbackProviders": []string{"codex-cli"},
		"providers": harness.Map{"codex-cli": harness.Map{"model": "gpt-6.1-sol"}},
	})
	p.API.Script(standin.Anthropic, standin.Shell("true"), standin.Fail(standin.Quota))
	p.API.Script(standin.OpenAI, standin.Reply("Done."))
	event := p.Run("Begin.").Exits(0).Result().Event
	left := event.Hops[0].SessionID
	if left == "" || left == event.SessionID {
		t.Fatalf("the first attempt's session is %q, and the run's %q", left, event.SessionID)
	}
	report, _ := p.report()
	p.assertTokens("all", report.Total, p.API.Requests())

	p.Write("state/ledger.jsonl", strings.ReplaceAll(p.Read("state/ledger.jsonl"), `"sessionId":"`+left+`",`, ""))
	report, _ = p.report()
	p.assertTokens("all, by the ledger of an earlier release", report.Total, p.API.Requests())
}

func TestAnInteractiveSessionIsImportedAsInexact(t *testing.T) {
	onEachCLI(t, harness.Claudes(), func(t *testing.T, p *person) {
		p.LLM(harness.Map{"provider": "claude-tmux", "model": "claude-opus-5-5"})
		p.API.Script(p.vendor, standin.Shell("true"), standin.Reply("Done."))
		p.Run("Begin.").Exits(0)
		_, imported := p.report()
		p.assertTokens("beside its run", imported, nil)

		p.Env["LAUNCHER_STATE_DIR"] = p.Path("another") // to which it is a person's
		_, imported = p.report()
		p.assertTokens("alone", imported, p.API.Requests())
		if imported.InexactRuns != 1 {
			t.Errorf("%d inexact sessions", imported.InexactRuns)
		}
	})
}

func TestAFileThatACLIWroteAndACrashCutCostsOnlyItself(t *testing.T) {
	onEachCLI(t, []harness.CLI{harness.Claude, harness.Codex}, func(t *testing.T, p *person) {
		p.ask("", "", standin.Reply("Done."))
		whole := p.served
		session := p.ask("", "", standin.Reply("The cut is here."))
		path := strings.TrimSpace(p.Shell("find " + p.Home + " -name '*" + session + ".jsonl'"))
		head, _, _ := strings.Cut(p.Read(path), "The cut is here.")
		p.Write(path, head)

		report, imported := p.report()
		p.assertTokens("imported", imported, whole)
		harness.AssertContains(t, strings.Join(report.Notes, "\n"), "Damaged or unreadable: 1 session file ("+path+":")
	})
}
