package agentcli

import (
	"strings"
	"testing"

	"rig.internal/launcher/internal/proc"
)

func TestInCommand(t *testing.T) {
	for line, want := range map[string]string{
		`claude -p "review this"`:                              "claude",
		`PATH=/x /opt/node_modules/.bin/codex exec 'x' <input`: "codex",
		`git diff | timeout 60 claude -p`:                      "claude",
		`cd sub && verdict="$(codex exec hi)"`:                 "codex",
		`npx -y @openai/codex@latest exec hi`:                  "codex",
		`env -i A=b "$HOME/bin/gemini" -p hi`:                  "gemini",
		`/bin/bash -lc 'make && claude -p x'`:                  "claude",
		`for f in *.go; do codex exec "$f"; done`:              "codex",
		`claude -p "a prompt that was cut sh…`:                 "claude",
		`env -u CLAUDECODE claude -p x`:                        "claude",
		`timeout -s KILL 60 command claude -p x`:               "claude",
		`ls | sudo -u bob xargs -I {} claude -p {}`:            "claude",
		`pnpm dlx @openai/codex exec hi`:                       "codex",
		`uv run aider -m hi`:                                   "aider",

		`command -v claude`:                        "",
		`npm install -g @openai/codex`:             "",
		`env -i grep codex file`:                   "",
		`claude --version`:                         "",
		`codex exec --help`:                        "",
		`which claude codex`:                       "",
		`grep -r claude . | head`:                  "",
		`timeout 5 grep codex file`:                "",
		`git commit -m "fix; claude -p wrote it"`:  "",
		"cat > notes <<EOF\ncodex exec hi\nEOF":    "",
		`ls ~/.claude && cd provider/codex`:        "",
		`launcher run --provider codex-cli "look"`: "",
	} {
		if got := InCommand(line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// chainOf makes each command line the only child of the one before.
func chainOf(lines ...string) []proc.Tree {
	if len(lines) == 0 {
		return nil
	}
	return []proc.Tree{{Argv: strings.Fields(lines[0]), Children: chainOf(lines[1:]...)}}
}

func TestInTree(t *testing.T) {
	for _, tc := range []struct {
		want  string
		lines []string
	}{
		{"codex", []string{"claude -p", "bash -c make", "make review", "node /x/codex.js exec hi"}},
		{"claude", []string{"tmux -D", "claude --model x", "/bin/sh ./review.sh", "claude -p"}},
		{"aider", []string{"claude -p", "node mcp-server.js", "python3 /x/aider -m hi"}},
		{"", []string{"/bin/sh wrapper.sh", "node /x/codex exec", "/y/codex exec", "bash -lc x", "sleep 9"}},
		{"", []string{"claude -p", "bash -c x", "/bin/launcher run", "codex exec"}},
	} {
		if got := InTree(chainOf(tc.lines...), true); got != tc.want {
			t.Errorf("%q: got %q, want %q", tc.lines, got, tc.want)
		}
	}
}

func FuzzInCommand(f *testing.F) {
	for _, seed := range []string{`claude -p "x`, "codex $(", "sh -c 'sh -c claude'", "env", "claude <<E"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if name := InCommand(line); name != "" && programs[name] != name {
			t.Errorf("%q is no CLI", name)
		}
	})
}
