package claude_test

import (
	"fmt"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/claude"
)

func ExamplePrint() {
	invocation, err := claude.Print().Describe(provider.Request{
		Settings: provider.Settings{Model: "claude-opus-5-5[1m]", Effort: "high"},
		Environ:  []string{"HOME=/nonexistent", "CLAUDE_CODE_OAUTH_TOKEN=token", "ANTHROPIC_API_KEY=key", "CLAUDE_CODE_EFFORT_LEVEL=low"},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(invocation.Argv[:10])
	fmt.Println("withheld:", invocation.UnsetEnv)
	// Output:
	// [claude -p --output-format stream-json --verbose --include-partial-messages --model claude-opus-5-5[1m] --effort high]
	// withheld: [ANTHROPIC_API_KEY CLAUDE_CODE_EFFORT_LEVEL]
}

func ExampleInteractive() {
	traits := claude.Interactive().Traits()
	fmt.Println(traits.Name, "shares sessions with claude-cli:", traits.Family == claude.Print().Traits().Family)
	// Output: claude-tmux shares sessions with claude-cli: true
}
