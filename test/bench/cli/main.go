// Command cli is the benchmark's fake CLI: Claude Code or Codex, by the name
// that it is run under. It plays one reply in the real CLI's lines, and writes
// the transcript or rollout. Its cost counts on both sides of a comparison, so
// it parses nothing and links little.
//
// BENCH_EVENTS is how many events of 1 KB come before the reply.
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
	if events, _ := strconv.Atoi(os.Getenv("BENCH_EVENTS")); events > 0 {
		flood(cli.lines("bulk"), events)
	}
	check(os.MkdirAll(filepath.Dir(cli.record), 0o700))
	check(os.WriteFile(cli.record, []byte(cli.lines("record")), 0o600))
	emit(cli.lines("closing"))
}

// flood repeats the lines, each filled to eventSize, in writes that fit a pipe.
func flood(lines string, events int) {
	var filled string
	for line := range strings.Lines(lines) {
		room := eventSize - len(line) + len("$TEXT")
		filled += strings.Replace(line, "$TEXT", strings.Repeat(code, room/len(code))+strings.Repeat(".", room%len(code)), 1)
	}
	block := strings.Repeat(filled, 64<<10/len(filled))
	for left := events * eventSize; left > 0; left -= len(block) {
		emit(block[:min(left, len(block))])
	}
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
