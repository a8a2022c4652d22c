// Command cli is the benchmark's fake CLI: Claude Code or Codex, by the name
// that it is run under. It plays one reply in the real CLI's lines, and writes
// the transcript or rollout. Its cost counts on both sides of a comparison, so
// it parses nothing and links little.
//
// BENCH_EVENTS is how many events of 1 KB come before the reply, and one in
// BENCH_CALL_EVERY of them is a tool call.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const eventSize = 1000

// code is the events' text. It has as many escapes as source code does.
const code = `\tif err := save(path, data); err != nil {\n\t\treturn fmt.Errorf(\"cannot save %s: %w\", path, err)\n\t}\n`

func main() {
	args := os.Args[1:]
	cli := claude(args)
	if filepath.Base(os.Args[0]) == "codex" {
		cli = codex()
	}
	switch {
	case slices.Contains(args, "--version"):
		emit(cli.version + "\n")
	case slices.Contains(args, "sandbox"):
	case slices.Contains(args, "--input-format"):
		converse(cli)
	default:
		_, err := io.Copy(io.Discard, os.Stdin)
		check(err)
		play(cli)
	}
}

// converse speaks the Agent SDK's protocol, in which stdin stays open.
func converse(cli script) {
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		if _, rest, isRequest := strings.Cut(input.Text(), `"request_id":"`); isRequest {
			id, _, _ := strings.Cut(rest, `"`)
			emit(`{"type":"control_response","response":{"subtype":"success","request_id":"` + id + `","response":{}}}` + "\n")
		} else {
			play(cli)
		}
	}
}

func play(cli script) {
	emit(cli.lines("opening"))
	check(os.MkdirAll(filepath.Dir(cli.record), 0o700))
	check(os.WriteFile(cli.record, []byte(cli.lines("record")), 0o600))
	if events := number("BENCH_EVENTS"); events > 0 {
		flood(cli, events, number("BENCH_CALL_EVERY"))
	}
	emit(cli.lines("closing"))
}

func flood(cli script, events, callEvery int) {
	const fitsPipe = 64
	call, bulk := cli.lines("call"), slices.Collect(strings.Lines(cli.lines("bulk")))
	var block strings.Builder
	for i := range fitsPipe {
		line := bulk[i%len(bulk)]
		if i%callEvery == 0 {
			line = call
		}
		room := eventSize - len(line) + len("$TEXT")
		block.WriteString(strings.Replace(line, "$TEXT", strings.Repeat(code, room/len(code))+strings.Repeat(".", room%len(code)), 1))
	}
	for ; events > 0; events -= fitsPipe {
		emit(block.String()[:min(events, fitsPipe)*eventSize])
	}
	if cli.name == "claude" { // whose words since the last tool call would be part of the reply
		emit(strings.Replace(call, "$TEXT", "true", 1))
	}
}

func number(variable string) int {
	value, _ := strconv.Atoi(os.Getenv(variable))
	return value
}

func emit(text string) {
	_, err := os.Stdout.WriteString(text)
	check(err)
}

func check(err error) {
	if err != nil {
		_, _ = os.Stderr.WriteString(err.Error() + "\n")
		os.Exit(1)
	}
}
