package claude

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

var runsInARow = flag.Int("tmux-runs", 1, "how many runs each of TestTmuxRunsAtOnceOnOneHome's four agents makes in a row")

var newestTmuxMode = tmuxModes[:1]

func TestTmuxStartsInADirectoryReachedByASymlinkAndKeepsTheUsersState(t *testing.T) {
	inEachMode(t, tmuxModes, func(t *testing.T, w world) {
		w.Shell("git init -q repo && mkdir repo/part && ln -s repo/part link && echo @~/notes.md >repo/CLAUDE.md")
		w.Write("home/notes.md", "Notes.")
		w.Write("work/repo/.mcp.json", `{"mcpServers":{"repo":{"command":"`+harness.Program(t, "test/mcpserver")+`"}}}`)
		w.Write("home/.claude.json", `{"mine":{"kept":[1,2]}}`)
		prompt := "-" + strings.Repeat("a line\n", 200)

		w.Run(prompt, "--workdir", w.Path("work/link")).Exits(0)

		expect(t, "requests", len(w.API.Requests()), 1)
		expect(t, "copies of the prompt", strings.Count(strings.Join(w.MainRequests()[0].UserTexts, ""), strings.TrimSpace(prompt)), 1)
		var state struct{ Mine struct{ Kept []int } }
		expect(t, ".claude.json", json.Unmarshal([]byte(w.Read("home/.claude.json")), &state), nil)
		expect(t, "the user's key", fmt.Sprint(state.Mine.Kept), "[1 2]")
	})
}

func TestTmuxGivesTheWordExitToTheModel(t *testing.T) {
	inEachMode(t, newestTmuxMode, func(t *testing.T, w world) {
		expect(t, "text", w.Run("exit").Exits(0).Result().Text, "Done.")
	})
}

// unknownDialog is a CLI that shows a menu and logs each key that it is sent.
const unknownDialog = `#!/bin/sh
[ "$1" = --version ] && exec echo 2.1.358
printf '\033[1mUpgrade\033[0m your plan?\n1. Yes\n'
stty -icanon </dev/tty
exec cat </dev/tty >>keys
`

func TestTmuxFailsAtAnUnknownDialogAndPressesNoKey(t *testing.T) {
	inEachMode(t, newestTmuxMode, func(t *testing.T, w world) {
		menu := w.Write("menu", unknownDialog)
		var runs []*harness.Process
		for _, terminal := range []string{"tmux", "pty"} {
			runs = append(runs, w.StartRun("Work.", "--config", w.writeJSON(terminal+".json", harness.Map{"llm": w.llm(harness.Map{"command": menu, "terminal": terminal})})))
		}
		for _, run := range runs {
			result := run.Exits(1).Result()
			expect(t, "reason", result.Event.Reason, "stalled")
			expect(t, "the error quotes the screen", strings.Contains(result.Error, "Upgrade your plan? 1. Yes"), true)
		}
		expect(t, "keys", w.Read("work/keys"), "")
	})
}

func TestTmuxNamesABrokenSettingsFile(t *testing.T) {
	inEachMode(t, tmuxModes, func(t *testing.T, w world) {
		file := w.writeJSON("work/.claude/settings.json", harness.Map{"cleanupPeriodDays": "soon"})

		result := w.Run("Work.").Exits(1).Result()

		expect(t, "reason", result.Event.Reason, "unavailable")
		expect(t, "the error names the file", strings.Contains(result.Error, file), true)
		w.Run("Work.", "--cli-arg=--setting-sources=user").Exits(0)
	})
}

// curiousServer is an MCP server whose tool asks the user, and keeps the answer.
const curiousServer = `#!/bin/sh
send() { echo '{"jsonrpc":"2.0","id":'"$1,$2}"; }
while read -r line; do
	id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) send "$id" '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}' ;;
	*tools/list*) send "$id" '"result":{"tools":[{"name":"ask","inputSchema":{"type":"object"}}]}' ;;
	*tools/call*)
		send 99 '"method":"elicitation/create","params":{"message":"Which branch?","requestedSchema":{"type":"object","properties":{}}}'
		read -r answer && echo "$answer" >answer
		send "$id" '"result":{"content":[]}' ;;
	*'"id"'*) send "${id:-0}" '"error":{"code":-32601,"message":"Unknown method."}' ;;
	esac
done
`

func TestTmuxDeclinesAnMCPServersQuestion(t *testing.T) {
	inEachMode(t, tmuxModes, func(t *testing.T, w world) {
		w.Character(harness.Map{
			"llm":        w.llm(harness.Map{"passMcpToCli": true}),
			"mcpServers": harness.Map{"curious": harness.Map{"command": w.Write("server", curiousServer)}},
		})
		w.script(standin.Step{Tool: &standin.ToolCall{Name: "mcp__curious__ask", Input: "{}"}})

		harness.AssertWarns(t, w.Run("Work.").Exits(0).Result(), "curious", "Which branch?")
		expect(t, "declined", strings.Contains(w.Read("work/answer"), `"decline"`), true)
	})
}

func TestTmuxKeepsTheUsersHooksAndOutwaitsOneThatBlocks(t *testing.T) {
	inEachMode(t, tmuxModes, func(t *testing.T, w world) {
		const blockOnce = `[ -e blocked ] || { touch blocked; sleep 2; echo "Run the tests." >&2; exit 2; }`
		w.configure(harness.Map{"settings": hookSettings("Stop", blockOnce)})
		w.script(standin.Reply("Too soon."), standin.Reply("Tested."))

		result := w.Run("Work.").Exits(0).Result()

		expect(t, "text", result.Text, "Tested.")
		w.AssertExact(result.Event, w.API.Requests())
	})
}

func TestTmuxWaitsForABackgroundShellThatEnds(t *testing.T) {
	inEachMode(t, tmuxModes, func(t *testing.T, w world) {
		const build = `{"command":"until grep -qrs 'Start[e]d-it' ~/.claude/projects; do sleep 0.1; done; sleep 2","run_in_background":true}`
		w.script(standin.Step{Tool: &standin.ToolCall{Name: "Bash", Input: build}}, standin.Reply("Started-it."), standin.Reply("Built."))

		expect(t, "text", w.Run("Work.").Exits(0).Result().Text, "Built.")
	})
}

func TestTmuxCanBeWatchedWithTheCommandInTheLog(t *testing.T) {
	inEachMode(t, newestTmuxMode, func(t *testing.T, w world) {
		// Too long a directory for a socket's path.
		w.Env["TMPDIR"] = w.Path(strings.Repeat("long", 25))
		expect(t, "mkdir", os.Mkdir(w.Env["TMPDIR"], 0o700), nil)
		watched := make(chan struct{})
		w.script(standin.Step{Text: "Done.", Hold: watched})
		run := w.StartRun("A prompt to look for.")
		w.AwaitRequests(1)

		_, rest, _ := strings.Cut(run.Stderr(), "to watch Claude Code: ")
		command, _, _ := strings.Cut(rest, " attach -r")
		run.Await("the prompt on the screen", func() bool { return strings.Contains(w.Shell(command+" capture-pane -p"), "A prompt to look for.") })

		close(watched)
		run.Exits(0)
	})
}

func TestTmuxFallsToAPtyWhereItIsMissing(t *testing.T) {
	inEachMode(t, newestTmuxMode, func(t *testing.T, w world) {
		w.Unlink("tmux")
		expect(t, "text", w.Run("Work.").Exits(0).Result().Text, "Done.")

		w.configure(harness.Map{"terminal": "tmux"})
		expect(t, "when tmux is asked for", w.Run("Work.").Exits(1).Result().Event.Reason, "unavailable")
	})
}

func TestTmuxChainOutOfQuotaEndsOnCodex(t *testing.T) {
	inEachMode(t, tmuxModes[1:], func(t *testing.T, w world) {
		w.configure(harness.Map{
			"fallbackProviders": []string{"claude-cli", "codex-cli"},
			"providers":         harness.Map{"codex-cli": harness.Map{"model": "gpt-6.1-sol"}},
		})
		w.script(standin.Shell("true"), standin.Fail(standin.Quota))

		event := w.Run("Work.").Exits(0).Result().Event

		harness.AssertAttempts(t, event, "claude-tmux:failed/quota claude-cli:skipped/cooldown codex-cli:completed")
		expect(t, "events", len(w.Delivered()), 1)
		w.AssertExact(event, w.API.Requests())
	})
}

func TestTmuxRunsAtOnceOnOneHome(t *testing.T) {
	inEachMode(t, tmuxModes, func(t *testing.T, w world) {
		const agents = 4
		w.API.Decide(func(request standin.Request) (standin.Step, bool) {
			_, name, _ := strings.Cut(strings.Join(request.UserTexts, " "), "Say: ")
			return standin.Reply(strings.Fields(name)[0]), true
		})
		var sum usage.Event
		for round := range *runsInARow {
			runs := map[string]*harness.Process{}
			for agent := range agents {
				name := fmt.Sprintf("run-%d-%d", round, agent)
				w.Write(name+"/file", "")
				runs[name] = w.StartRun("Say: "+name, "--workdir", w.Path(name))
			}
			for name, run := range runs {
				result := run.Exits(0).Result()
				expect(t, "text", result.Text, name)
				sum.Timestamp, sum.Hops = result.Event.Timestamp, append(sum.Hops, result.Event.Hops...)
			}
		}
		sum.Sum()
		w.AssertExact(sum, w.API.Requests())
	})
}
