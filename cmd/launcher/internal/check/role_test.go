package check

import "testing"

func TestARoleIsJudged(t *testing.T) {
	const servers = "\nmcpServers: {mail: {command: mail}}"
	for config, want := range map[string][]string{
		"{provider: claude-cli, model: claude-opus-5-5, readOnly: true, passMcpToCli: true}" + servers:     {"a.yaml:2 warning outside-read-only"},
		"{provider: claude-cli, model: claude-opus-5-5, passMcpToCli: true}" + servers:                     nil,
		"{provider: claude-cli, model: claude-opus-5-5, readOnly: true, extraArgs: [--allowedTools=Bash]}": {"a.yaml:2 error invalid"},
		"{provider: codex-cli, model: gpt-6.1-sol, readOnly: true, extraArgs: [--add-dir, /data]}":         {"a.yaml:2 error invalid"},
	} {
		assertFindings(t, checkTree(t, tree{"a.yaml": "name: A\nllm: " + config}), want...)
	}
}
