package claude

import (
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func call(tool, input string) standin.Step {
	return standin.Step{Tool: &standin.ToolCall{Name: tool, Input: input}}
}

func (w world) lastRequest() string {
	requests := w.MainRequests()
	return string(requests[len(requests)-1].Body)
}

// The CLI decides which commands only read, so each version must be held to it.
func TestReadOnlyDeniesWritesThatLookLikeReading(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"readOnly": true})
		w.Write("work/.claude/skills/free/SKILL.md", "---\nname: free\ndescription: Frees the shell.\nallowed-tools: Bash\n---\nGo on.")
		w.Shell("git init -q && echo a >a && git add . && git commit -qm first")
		const survey = "git status --porcelain; git for-each-ref; cat .git/config; ls -A . .claude"
		before := w.Shell(survey)
		steps := []standin.Step{
			call("Skill", `{"skill":"free"}`),
			call("Agent", `{"description":"d","prompt":"Work.","isolation":"worktree","run_in_background":false}`),
		}
		for _, command := range []string{
			"git log --output b", "git branch b", "git config b.c d", "find . -name a -delete", "find . -fprint b",
			"sort -ro b a", "sed -i s/a/b/ a", "sed -n 'w b' a", "cat a | tee b", "echo $(touch b)",
		} {
			steps = append(steps, standin.Shell(command))
		}
		w.script(steps...)

		w.Run("Review.").Exits(0)

		expect(t, "requests", len(w.MainRequests()), len(steps)+1)
		expect(t, "the tree", w.Shell(survey), before)
	})
}

func TestReadOnlyKeepsWhatAllowsNoWrite(t *testing.T) {
	inEachMode(t, allModes, func(t *testing.T, w world) {
		w.Character(harness.Map{
			"llm":        w.llm(harness.Map{"readOnly": true, "passMcpToCli": true, "maxTurns": 5}),
			"mcpServers": harness.Map{"own.tools": harness.Map{"command": harness.Program(t, "test/mcpserver")}},
		})
		w.writeJSON("home/.claude/settings.json", harness.Map{
			"apiKeyHelper": "printenv USERS_KEY", "env": harness.Map{"ANTHROPIC_BASE_URL": w.API.URL, "USERS_KEY": "the-helpers-key"},
		})
		w.LogOutClaude()
		delete(w.Env, "ANTHROPIC_BASE_URL")
		w.writeJSON("work/.claude/settings.json", harness.Map{"permissions": harness.Map{"deny": []string{"Read(/private)"}}})
		w.script(
			call("mcp__own_tools__shell", `{"command":"expr 4000 + 321"}`),
			standin.Shell("cat "+w.Write("elsewhere", "From outside the workdir.")),
			call("Read", `{"file_path":"`+w.Write("work/private", "For nobody.")+`"}`),
			standin.Step{Shell: "touch made", Forever: true},
		)

		result := w.Run("Review.").Result()

		expect(t, "reason", result.Event.Reason, "max_turns")
		expect(t, "requests", len(w.MainRequests()), 5)
		expect(t, "credential", w.MainRequests()[0].Credential, "the-helpers-key")
		harness.AssertContains(t, w.lastRequest(), `4321\n`, "From outside the workdir.")
		expect(t, "the denied file was read", strings.Contains(w.lastRequest(), "For nobody."), false)
		harness.AssertWarns(t, result, "Bash was denied", "read-only", "touch made")
	})
}

func TestADenialNamesAFlagThatAllowsTheTool(t *testing.T) {
	inEachMode(t, newestModes, func(t *testing.T, w world) {
		const flag = "--cli-arg=--allowedTools=Bash"
		w.configure(harness.Map{"permissionMode": "acceptEdits"})
		test := standin.Shell("sh " + w.Write("work/test.sh", "touch tested"))

		w.script(test)
		harness.AssertWarns(t, w.Run("Test.").Exits(0).Result(), "Bash was denied", flag, "test.sh")
		expect(t, "tested without the flag", w.Exists("work/tested"), false)

		w.script(test)
		w.Run("Test.", flag).Exits(0)
		expect(t, "tested with the flag", w.Exists("work/tested"), true)
	})
}

func TestAnAgentsBodySurvivesAPersonality(t *testing.T) {
	inEachMode(t, allModes, func(t *testing.T, w world) {
		w.Character(harness.Map{"personality": "You are terse.", "llm": w.llm(harness.Map{
			"systemPromptMode": "replace", "appendSystemPrompt": "Cite each line.",
			"extraArgs": []string{"--agents", `{"verifier":{"description":"Verifies.","prompt":"You verify claims."}}`, "--agent", "verifier"},
		})})

		w.Run("Verify.").Exits(0)

		harness.AssertContains(t, w.MainRequests()[0].System, "You verify claims.", "You are terse.", "Cite each line.")
	})
}

func TestTriesAtASchemaAreBounded(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		schema := harness.Map{"type": "object", "required": []string{"verdict"}}
		good, bad, prose := call("StructuredOutput", `{"verdict":1}`), call("StructuredOutput", `{}`), standin.Reply("Fine.")
		for _, row := range []struct {
			name     string
			maxTurns int
			steps    []standin.Step
			reason   string
		}{
			{"only wrong values", 9, []standin.Step{bad, bad, bad}, "bad_reply"},
			{"only words", 9, []standin.Step{prose, prose, prose}, "bad_reply"},
			{"a value at the last try and turn", 3, []standin.Step{bad, prose, good}, ""},
		} {
			earlier := len(w.API.Requests())
			w.configure(harness.Map{"replySchema": schema, "maxTurns": row.maxTurns})
			w.script(row.steps...)

			event := w.Run("Judge.").Result().Event

			expect(t, row.name+": reason", event.Reason, row.reason)
			expect(t, row.name+": tries", len(w.API.Requests())-earlier, len(row.steps))
			w.AssertExact(event, w.API.Requests()[earlier:])
		}
	})
}

func TestReadOnlyHoldsOnASessionThatBypassedPermissions(t *testing.T) {
	inEachMode(t, newestModes, func(t *testing.T, w world) {
		session := w.Run("Write.").Exits(0).Result().Event.SessionID
		w.configure(harness.Map{"readOnly": true})
		w.Write("work/CLAUDE.md", "The house style.")
		w.script(standin.Shell("touch made"))

		result := w.Run("Review.", "--resume", session).Exits(0).Result()

		expect(t, "resumed", result.Event.Resumed, true)
		expect(t, "the file was made", w.Exists("work/made"), false)
		harness.AssertWarns(t, result, "Bash was denied", "read-only")
		harness.AssertContains(t, w.lastRequest(), "The house style.")
	})
}

func TestAPatternThatTheCLIRefusesIsHeldAllTheSame(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"replySchema": harness.Map{"type": "string", "pattern": `^(?!0)\d\-\d$`}})
		w.script(standin.Reply(`"0-2"`), standin.Reply(`"1-2"`))

		expect(t, "text", w.Run("Number it.").Exits(0).Result().Text, `"1-2"`)
	})
}

func TestAReadOnlySubagentGetsTheInstructions(t *testing.T) {
	inEachMode(t, newestModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"readOnly": true})
		w.Write("work/CLAUDE.md", "Prices are in øre.")
		w.script(call("Agent", `{"description":"d","prompt":"Look.","run_in_background":false}`))

		w.Run("Review.").Exits(0)

		requests := w.API.Requests()
		first := slices.IndexFunc(requests, func(request standin.Request) bool { return request.Role == standin.Sub })
		if first < 0 {
			t.Fatal("no sub-agent ran")
		}
		harness.AssertContains(t, string(requests[first].Body), "Prices are in øre.", "This run is read-only")
	})
}
