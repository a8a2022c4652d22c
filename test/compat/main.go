// Compat prints what the launcher leans on in the CLIs, a fact a line, for
// `make compat` to compare between versions: flags, models, error codes, and
// the fields of the stream in a run with one tool call.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"

	"rig.internal/launcher/test/errorcodes"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func main() {
	log.SetFlags(0)
	err := harness.Do(func(t harness.T) {
		report("claude", claudeFacts(harness.New(t)))
		report("codex", codexFacts(harness.New(t)))
		report("api error", errorcodes.API(t))
		report("claude error", slices.Concat(errorcodes.ClaudeCode(t), errorcodes.ClaudeCodeLimits(t)))
		report("codex error", errorcodes.Codex(harness.New(t)))
	})
	if err != nil {
		log.Fatal(err)
	}
}

func report(topic string, facts []string) {
	slices.Sort(facts)
	for _, fact := range slices.Compact(facts) {
		fmt.Println(topic, fact)
	}
}

func claudeFacts(w *harness.World) []string {
	w.API.Script(standin.Anthropic, standin.Shell("true"))
	stream := w.Shell("echo Hello | claude -p --output-format stream-json --verbose --permission-mode bypassPermissions")
	return slices.Concat([]string{"version " + harness.Claude.Version(w.T)},
		flagFacts(w.Shell("claude --help")), streamFacts(w.T, stream), requestFacts(w))
}

func codexFacts(w *harness.World) []string {
	w.API.Script(standin.OpenAI, standin.Shell("true"))
	stream := w.Shell(`echo Hello | codex exec --json --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox -
		find "$HOME/.codex/sessions" -name '*.jsonl' -exec cat {} +`)
	var catalog struct{ Models []struct{ Slug string } }
	w.StartCommand(w.Command("codex", "debug", "models", "--bundled")).Exits(0).Decode(&catalog)

	facts := []string{"version " + harness.Codex.Version(w.T)}
	for _, model := range catalog.Models {
		facts = append(facts, "model "+model.Slug)
	}
	return slices.Concat(facts, flagFacts(w.Shell("codex exec --help")), streamFacts(w.T, stream), requestFacts(w))
}

func flagFacts(help string) []string {
	var facts []string
	for _, flag := range regexp.MustCompile(`--[a-zA-Z][\w-]+`).FindAllString(help, -1) {
		facts = append(facts, "flag "+flag)
	}
	return facts
}

func requestFacts(w *harness.World) []string {
	var facts []string
	for _, request := range w.API.Requests() {
		facts = append(facts, fmt.Sprintf("default %s request: model %s, effort %s", request.Role, request.Model, request.Effort))
		for _, tool := range request.Tools {
			facts = append(facts, "tool "+tool)
		}
	}
	return facts
}

// streamFacts names the fields of each kind of line, two levels deep.
func streamFacts(t harness.T, stream string) []string {
	var facts []string
	for line := range strings.Lines(stream) {
		var record map[string]any
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatalf("a line of the stream is not JSON: %q", line)
		}
		for name, value := range record {
			field := fmt.Sprintf("field %v: %s", record["type"], name)
			facts = append(facts, field)
			inner, _ := value.(map[string]any)
			for innerName := range inner {
				facts = append(facts, field+"."+innerName)
			}
		}
	}
	return facts
}
