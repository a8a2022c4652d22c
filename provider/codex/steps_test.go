package codex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/providertest"
)

func TestScriptsAreReadOnlyWhereTheyAreWrittenOut(t *testing.T) {
	for script, want := range map[string]string{
		`text(await tools.exec_command({cmd: "echo \"a\"\nls", login: false}))`:               "echo \"a\"\nls",
		`await tools.exec_command({"cmd":'cat tools.go'}); tools.exec_command({cmd:'it\'s'})`: "cat tools.go\nit's",
		"tools.exec_command({cmd: `echo $HOME é`})":                                           "echo $HOME é",
		"tools.apply_patch(`*** Begin Patch\n*** Delete File: a\n*** End Patch`)":             "Delete File: a",

		"tools.exec_command({cmd: `rm ${name}`})":                    "",
		`tools.exec_command({cmd: "rm " + name})`:                    "",
		`tools.exec_command({cmd: "ls"}); tools.update_plan({a: 1})`: "",
		`tools.exec_command({cmd: "\u{1F600}"})`:                     "",
	} {
		if want == "" {
			want = script
		}
		if got, _ := readScript(script); got != want {
			t.Errorf("%s is read as %q, want %q", script, got, want)
		}
	}
}

func TestToolStepsOfARollout(t *testing.T) {
	at := time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC)
	line := func(kind, payload string) string {
		return fmt.Sprintf(`{"timestamp":%q,"type":%q,"payload":%s}`, at.Format(time.RFC3339), kind, payload)
	}
	quote := func(text string) string { return string(must(json.Marshal(text))) }
	call := func(name, input string) string {
		return line("response_item", `{"type":"function_call","call_id":"c","name":"`+name+`","arguments":`+quote(input)+`}`)
	}
	output := func(texts ...string) string {
		value := quote(texts[0])
		if len(texts) > 1 {
			value = `[{"text":` + value + `},{"text":` + quote(texts[1]) + `}]`
		}
		return line("response_item", `{"type":"function_call_output","call_id":"c","output":`+value+`}`)
	}
	item := func(fields string, start time.Time) string {
		return line("event_msg", fmt.Sprintf(`{"type":"item_completed","item":{%s},"started_at_ms":%d}`, fields, start.UnixMilli()))
	}
	ran := func(id, command, printed string, code int, start time.Time) string {
		status := map[bool]string{true: "completed", false: "failed"}[code == 0]
		return item(fmt.Sprintf(`"type":"CommandExecution","id":%q,"command":["sh","-c",%q],"status":%q,"aggregated_output":%q,"exit_code":%d`,
			id, command, status, printed, code), start)
	}
	const completed, exited = "Script completed\nWall time 0.1 seconds\nOutput:\n", "Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code "
	for name, tc := range map[string]struct{ lines, want []string }{
		"a command that prints a failure's words": {
			[]string{call(shellTool, `{"cmd":"cat log"}`), output(exited + "0\nOutput:\nExit code: 1\nOutput:\n")},
			[]string{"tool exec_command(cat log) > Exit code: 1\nOutput:\n"},
		},
		"a command that fails": {
			[]string{call(shellTool, `{"cmd":"make"}`), output(exited + "10\nOutput:\nno rule\n")},
			[]string{"tool failed exec_command(make) > no rule\nProcess exited with code 10"},
		},
		"a patch that does not apply": {
			[]string{call(patchTool, "*** Begin Patch\n*** Update File: a\n*** Move to: b\n+x\n"), output("apply_patch verification failed")},
			[]string{"tool failed apply_patch(Update File: a\nMove to: b) > apply_patch verification failed"},
		},
		"a script's commands": {
			[]string{
				call(scriptTool, "for (const cmd of all) await tools.exec_command({cmd})"),
				ran("exec-1", "make", "no rule\n", 2, at), ran("exec-2", "ls", "a\n", 0, at), output(completed, "{}"),
			},
			[]string{"tool failed exec(make  # failed\nls) > no rule\nProcess exited with code 2"},
		},
		"a script's command that the sandbox denied, which has no item": {
			[]string{call(scriptTool, `text(await tools.exec_command({cmd:"touch /a"}))`), output(completed, "Read-only file system")},
			[]string{"tool failed exec(touch /a) > Read-only file system"},
		},
		"a command that outlasted an earlier script": {
			[]string{call(scriptTool, "1"), ran("exec-1", "make", "", 2, at.Add(-time.Minute)), output(completed, "1")},
			[]string{"tool failed exec_command(make) > Process exited with code 2", "tool exec(1) > 1"},
		},
		"an MCP call that fails": {
			[]string{call("search", "{}"), item(`"type":"McpToolCall","id":"c","status":"failed"`, at), output("Wall time: 1 seconds\nOutput:\nno index")},
			[]string{"tool failed search({}) > no index"},
		},
		"a turn that ends in a call": {
			[]string{call(shellTool, `{"cmd":"make"}`), line("event_msg", `{"type":"task_complete"}`)},
			[]string{"tool unfinished exec_command(make)"},
		},
	} {
		heard := &providertest.StepObserver{}
		f := newFollower(provider.Request{Observer: heard}, checkpoint{})
		f.sandbox = workspaceSandbox
		for _, text := range append([]string{line("event_msg", `{"type":"task_started","turn_id":"t"}`)}, tc.lines...) {
			f.read(&f.main, []byte(text), false)
		}
		tools := slices.DeleteFunc(heard.Outline(), func(step string) bool { return !strings.HasPrefix(step, "tool") })
		if diff := cmp.Diff(tc.want, tools); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
