package codex_test

import (
	"fmt"
	"strings"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/codex"
)

func ExampleNew() {
	invocation, err := codex.New().Describe(provider.Request{
		Settings: provider.Settings{Model: "gpt-6.1-sol", Effort: "high", BypassSandbox: true},
		Workdir:  "/workspace",
		Environ:  []string{"HOME=/home/agent"},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(strings.Join(invocation.Argv, " "))
	// Output: codex exec --json --skip-git-repo-check -C /workspace --model gpt-6.1-sol -c model_reasoning_effort="high" -c web_search="disabled" -c features.memories=false --dangerously-bypass-approvals-and-sandbox -
}
