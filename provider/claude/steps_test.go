package claude

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/providertest"
)

func TestToolInputs(t *testing.T) {
	long := strings.Repeat("word ", 1000)
	for _, tc := range []struct{ name, input, want string }{
		{"Bash", `{"description":"d","command":"echo \"` + long + `\""}`, `echo "` + long + `"`},
		{"Bash", `{"cmd":"ls"}`, `{"cmd":"ls"}`},
		{"Write", `{"content":"` + long + long + `","file_path":"/a b.txt"}`, "/a b.txt"},
		{"NotebookEdit", `{"notebook_path":"/n.ipynb"}`, "/n.ipynb"},
		{"Grep", `{"pattern":"x"}`, `{"pattern":"x"}`},
	} {
		call, _ := toolOf(tc.name, []byte(tc.input))
		same(t, tc.name, call, provider.ToolCall{Name: tc.name, Input: tc.want})
	}
}

// answered is a line of a whole response, as a transcript or an unstreamed run has it.
func answered(id, stopReason, block string) string {
	return fmt.Sprintf(`{"type":"assistant","effort":"low","message":{"id":%q,"model":%q,"stop_reason":%q,"content":[%s],`+
		`"usage":{"input_tokens":9,"output_tokens":2}}}`, id, opus, stopReason, block)
}

func textBlock(text string) string { return fmt.Sprintf(`{"type":"text","text":%q}`, text) }

func TestUnstreamedResponseHasAllItsWordsAndACompactionItsSummary(t *testing.T) {
	request, heard := newRequest(t), &providertest.StepObserver{}
	request.Observer, request.Settings.Effort = heard, "high"
	ctx, a := newAttempt(t, cli{}, request)

	feed(a,
		answered("1", "tool_use", textBlock("One.")), answered("1", "tool_use", textBlock("Two.")),
		answered("1", "tool_use", `{"type":"tool_use","id":"t","name":"Bash","input":{"command":"make"}}`),
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","is_error":true,"content":[`+textBlock("no rule")+`]}]}}`,
		`{"type":"system","subtype":"status","status":"compacting"}`, `{"type":"system","subtype":"status"}`,
		`{"type":"system","subtype":"compact_boundary"}`,
		`{"type":"user","message":{"content":[`+textBlock("This session goes on.\n\nSummary:\nSo far.")+`]}}`,
	).finish(ctx, proc.Exit{Code: 1})

	same(t, "steps", heard.Outline(), []string{"call high said One.\n\nTwo.", "tool failed Bash(make) > no rule", "compaction said So far."})
}

func TestEffortThatSettingsCapIsNotClaimed(t *testing.T) {
	request := newRequest(t)
	request.Settings.Effort = "high"
	appendLines(t, request.Workdir+"/.claude/settings.json", `{"maxEffortLevel":"low"}`)
	_, a := newAttempt(t, cli{}, request)
	a.account.streamed, a.account.effortCapped = true, a.mayCapEffort()

	same(t, "before the transcript names it", a.account.streamedEffort(), "")
	appendLines(t, transcriptPath(request), `{"version":"2.1.358",`+answered("1", "end_turn", textBlock("Done."))[1:])
	same(t, "after", a.account.streamedEffort(), "low")
}

func TestSubagentIsOneStepThoughItsFilesLag(t *testing.T) {
	request, heard := newRequest(t), &providertest.StepObserver{}
	request.Observer = heard
	_, a := newAttempt(t, cli{interactive: true}, request)
	path := agentPath(request, "a")
	appendLines(t, transcriptPath(request))
	appendLines(t, path, `{"type":"user","message":{"content":"Look."}}`,
		answered("1", "tool_use", `{"type":"tool_use","id":"t","name":"Read","input":{"file_path":"/a"}}`))
	appendLines(t, a.path(debugFile), completed("a"))
	a.account.refresh()

	must(t, os.WriteFile(strings.TrimSuffix(path, "jsonl")+"meta.json", []byte(`{"agentType":"Explore","spawnDepth":1}`), 0o600))
	appendLines(t, path, `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"text"}]}}`,
		answered("2", "end_turn", textBlock("Found.")))
	a.account.refresh()

	same(t, "steps", heard.Outline(), []string{
		"call in 1 low", "tool in 1 Read(/a) > text", "call in 1 low said Found.", "agent low Explore(Look.) said Found.",
	})
}
