// Package agentcli recognises a coding agent's CLI that a tool starts. Such a
// CLI spends tokens that are in none of the attempt's records.
package agentcli

import (
	"path"
	"slices"
	"strings"
)

// programs maps the name of a CLI, or of its npm package or script, to the CLI.
var programs = map[string]string{
	"claude": "claude", "claude-code": "claude", "codex": "codex", "codex.js": "codex",
	"gemini": "gemini", "gemini-cli": "gemini", "aider": "aider", "opencode": "opencode", "cursor-agent": "cursor-agent",
}

// harmless are the first arguments with which those call no model.
var harmless = []string{
	"--version", "-v", "-V", "--help", "-h", "help", "auth", "login", "logout", "config", "mcp", "plugin",
	"doctor", "update", "install", "completion", "sandbox", "features",
}

// wrappers run the program that one of their arguments names.
var wrappers = []string{
	"env", "exec", "command", "nohup", "setsid", "time", "timeout", "nice", "stdbuf", "sudo", "xargs",
	"node", "npx", "npm", "pnpx", "pnpm", "yarn", "bunx", "python", "python3", "uvx", "uv", "pipx", "dlx", "run",
	"if", "then", "else", "elif", "while", "until", "do", "!", "{",
}

// valueOptions are those of the wrappers' options whose value is a word of its own.
var valueOptions = []string{"-u", "-g", "-s", "-C", "-I"}

var shells = []string{"sh", "bash", "zsh", "dash"}

// Warning is what a run says of a CLI that one of its tools has started.
func Warning(name string) string {
	return "a tool started " + name + ", whose tokens are not counted; have it call `launcher run` instead, which records them in an event of its own"
}

// IsShell says whether a program, by its path or name, is a shell.
func IsShell(program string) bool {
	return slices.Contains(shells, strings.TrimPrefix(path.Base(program), "-"))
}

// InArgv returns the name of the CLI that an argv runs so that it may call a model, or "".
func InArgv(argv []string) string {
	wrapped := false
	for i, word := range argv {
		base, _, _ := strings.Cut(path.Base(word), "@") // as in npx @openai/codex@latest
		switch {
		case strings.Contains(word, "="):
		case programs[base] != "":
			if i+1 < len(argv) && slices.Contains(harmless, argv[i+1]) || slices.Contains(argv[i:], "--help") {
				return ""
			}
			return programs[base]
		case word == "-v" && i > 0 && argv[i-1] == "command": // which only looks the program up
			return ""
		case slices.Contains(wrappers, base):
			wrapped = true
		case IsShell(word):
			return inShellArgs(argv[i+1:])
		case !wrapped || !isWrapperArgument(word, argv[i-1]):
			return ""
		}
	}
	return ""
}

// isWrapperArgument takes an option, its value or a number for the wrapper's own, and any other word for its program.
func isWrapperArgument(word, previous string) bool {
	return word == "" || word[0] == '-' || word[0] >= '0' && word[0] <= '9' || slices.Contains(valueOptions, previous)
}

func inShellArgs(args []string) string {
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") && strings.HasSuffix(arg, "c") && i+1 < len(args) {
			return InCommand(args[i+1])
		}
	}
	return ""
}
