package sessions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/usage"
)

// The fixtures count seconds from a minute before a midnight.
var epoch = time.Date(2026, 12, 20, 23, 59, 0, 0, time.UTC)

func at(second int) time.Time { return epoch.Add(time.Duration(second) * time.Second) }

func stamp(second int) string { return at(second).Format(time.RFC3339) }

// id is a version 7 UUID that was made at that second.
func id(second int) string {
	ms := at(second).UnixMilli()
	return fmt.Sprintf("%08x-%04x-7000-8000-000000000000", ms>>16, ms&0xffff)
}

func join(lines ...string) string { return strings.Join(lines, "\n") + "\n" }

// Every call has ten input tokens for each of output, so that one number tells calls apart.

func transcript(session int) string { return ".claude/projects/p/" + id(session) + ".jsonl" }

func agentFile(session int) string {
	return ".claude/projects/p/" + id(session) + "/subagents/agent-a1.jsonl"
}

func prompt(second int) string {
	return fmt.Sprintf(`{"type":"user","message":{"role":"user","content":"Go."},"timestamp":%q}`, stamp(second))
}

func block(second, output int) string {
	return fmt.Sprintf(`{"message":{"id":"msg_%024d","model":"claude-opus-5-5","content":[],"stop_reason":"end_turn",`+
		`"usage":{"input_tokens":%d,"output_tokens":%[1]d}},"type":"assistant","timestamp":%[3]q,"effort":"high","entrypoint":"sdk-cli","cwd":"/src"}`,
		output, 10*output, stamp(second))
}

func exchange(second, output int) string {
	return prompt(second) + "\n" + `{"type":"api-request"}` + "\n" + block(second, output)
}

func totals(began, output int) string {
	return fmt.Sprintf(`{"type":"cost-state","startTime":%d,"modelUsage":{"claude-opus-5-5":{"inputTokens":%d,"outputTokens":%d}}}`,
		at(began).UnixMilli(), 10*output, output)
}

func rollout(thread int) string {
	return ".codex/sessions/2026/12/20/rollout-x-" + id(thread) + ".jsonl"
}

func line(second int, kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":%q,"type":%q,"payload":{%s}}`, stamp(second), kind, payload)
}

func meta(session int, more string) string {
	return line(session, "session_meta", `"session_id":"`+id(session)+`","cwd":"/src"`+more)
}

func tokens(output int) string {
	return fmt.Sprintf(`{"input_tokens":%d,"output_tokens":%d}`, 10*output, output)
}

func record(second, output, total int) string {
	return line(second, "token_usage_record", `"response_id":"same","usage":`+tokens(output)+`,"thread_token_usage":`+tokens(total))
}

func count(second, output, total int) string {
	return line(second, "event_msg", `"type":"token_count","info":{"total_token_usage":`+tokens(total)+`,"last_token_usage":`+tokens(output)+`},"rate_limits":null`)
}

func turn(second int, lines ...string) string {
	return join(
		line(second, "event_msg", `"type":"task_started","turn_id":"`+id(second)+`"`), line(second, "turn_context", `"model":"gpt-6.1-sol","effort":"low"`),
		strings.Join(lines, "\n"), line(second, "event_msg", `"type":"task_complete"`))
}

func served(second, output, total int) string {
	return record(second, output, total) + "\n" + count(second, output, total)
}

type files map[string]string

func (f files) write(t testing.TB) (home string) {
	home = t.TempDir()
	for name, content := range f {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func open(t testing.TB, home string, dirs ...string) *Import {
	environ := []string{"HOME=" + home}
	machine, err := setup.NewMachine(environ, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	im, err := New(machine.Catalog, machine.Journal, environ, dirs)
	if err != nil {
		t.Fatal(err)
	}
	return im
}

func always(time.Time) bool { return true }

func read(t testing.TB, im *Import, wanted func(time.Time) bool) (events []*usage.Event, summary Summary) {
	summary, err := im.Read(wanted, func(event *usage.Event) { events = append(events, event) })
	if err != nil {
		t.Fatal(err)
	}
	return events, summary
}

type sum struct {
	Output int64
	Exact  bool
}

func sumOf(events []*usage.Event) sum {
	all := sum{Exact: true}
	for _, event := range events {
		all = sum{all.Output + event.OutputTokens, all.Exact && event.Exact}
	}
	return all
}
