// Command fakecli acts as Claude Code in print mode or as `codex exec`, for
// faults that the real CLIs cannot be made to show and for runs by the
// thousand. Set it as a hop's `command`. It prints the CLI's stream, keeps a
// transcript or rollout where the CLI would, resumes sessions, and stops on a
// signal as the CLI does. It calls no API.
//
// Each model call uses 100 input, 20 output, 3,000 cache-read and 400
// cache-write tokens. The environment scripts the rest:
//
//	FAKE_CLI             claude or codex; by default told from the arguments or the program's name
//	FAKE_REPLY           the last reply; "done" by default
//	FAKE_TURNS           model calls, each but the last with a tool call; 1 by default
//	FAKE_PAUSE           how long each tool takes, such as 50ms
//	FAKE_GATE            a file; each tool lasts until it exists
//	FAKE_TOOL            a shell command that each tool runs
//	FAKE_END             quota or crash, in place of the last call
//	FAKE_LINE_MB         one tool result of this many MB before the reply
//	FAKE_STDERR_MB       this many MB on stderr before the reply
//	FAKE_GRANDCHILD      if set, leave a detached process that holds stdout and ignores SIGTERM
//	FAKE_IGNORE_SIGNALS  if set, ignore SIGTERM, SIGINT and SIGHUP
//	FAKE_HANG            if set, never exit after the result
//	FAKE_REPLAY          a file to print in place of all the above; $SESSION in it becomes the session's id
//	FAKE_EXIT            the exit code after a replay
//	FAKE_SANDBOX_FAILS   if set, Codex's sandbox probe fails
//	FAKE_OPENINGS        a file that gains a JSON line at each start, with "resumed" and "prompt"
//	FAKE_LOG             a file that gains a line "WHAT PID SESSION" at each start, call, tool and result
package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The tokens of one model call.
const inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens = 100, 20, 3000, 400

func main() {
	args := os.Args[1:]
	switch {
	case slices.Contains(args, lingerFlag):
		linger()
	case slices.Contains(args, "--version") && isCodex(args):
		fmt.Println("codex-cli " + codexVersion)
	case slices.Contains(args, "--version"):
		fmt.Println(claudeVersion + " (Claude Code)")
	case slices.Contains(args, "-p") && !isCodex(args), slices.Contains(args, "exec"):
		prompt, _ := io.ReadAll(os.Stdin)
		os.Exit(run(args, string(prompt)))
	case slices.Contains(args, "sandbox") && setting("SANDBOX_FAILS", "") != "":
		fail("bwrap: Creating new namespace failed: Operation not permitted")
	case slices.Contains(args, "sandbox"):
	case slices.Contains(args, "status") && isCodex(args):
		fmt.Fprintln(os.Stderr, "Logged in using ChatGPT")
	case slices.Contains(args, "status"):
		fmt.Println(`{"loggedIn":true,"authMethod":"oauth_token"}`)
	default:
		fail(fmt.Sprintf("fakecli: no such command: %q", args))
	}
}

func isCodex(args []string) bool {
	if name := setting("CLI", ""); name != "" {
		return name == "codex"
	}
	return strings.Contains(filepath.Base(os.Args[0]), "codex") ||
		slices.Contains(args, "exec") || slices.Contains(args, "sandbox") || slices.Contains(args, "login")
}

func run(args []string, prompt string) int {
	var cli dialect
	if isCodex(args) {
		cli = newCodex(args, prompt)
	} else {
		cli = newClaude(args)
	}
	if file := setting("OPENINGS", ""); file != "" {
		appendTo(file, encode(object{"resumed": slices.Contains(args, "--resume") || slices.Contains(args, "resume"), "prompt": prompt}))
	}
	if file := setting("REPLAY", ""); file != "" {
		stream, err := os.ReadFile(file)
		check(err)
		_, _ = os.Stdout.Write(bytes.ReplaceAll(stream, []byte("$SESSION"), []byte(cli.session())))
		return number("EXIT", 0)
	}
	return newPlay(cli).perform()
}

func setting(name, otherwise string) string { return cmp.Or(os.Getenv("FAKE_"+name), otherwise) }

func number(name string, otherwise int) int {
	value, err := strconv.Atoi(setting(name, strconv.Itoa(otherwise)))
	check(err)
	return value
}

// after returns the argument that follows a flag.
func after(args []string, flag string) string {
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

func check(err error) {
	if err != nil {
		fail("fakecli: " + err.Error())
	}
}

func fail(message string) {
	fmt.Fprintln(os.Stderr, message)
	os.Exit(1)
}
