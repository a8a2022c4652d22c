package harness_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestPinnedCLIsReachTheStandIn(t *testing.T) {
	t.Parallel()
	for cli, script := range map[harness.CLI]string{
		harness.Claude:      "claude --version; echo Hello | claude -p --model claude-opus-5-5",
		harness.ClaudeFleet: "claude --version; echo Hello | claude -p --model claude-opus-5-5",
		harness.Codex:       "codex --version; echo Hello | codex exec --skip-git-repo-check --model gpt-6.1-sol -",
	} {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			if cli != harness.Codex {
				w.UseClaude(cli)
			}
			output := w.Shell(script)
			if !strings.Contains(output, cli.Version(t)) || !strings.HasSuffix(output, "Done.\n") {
				t.Errorf("output %q, want version %s and the stand-in's reply", output, cli.Version(t))
			}
		})
	}
}

func TestAssertNothingLeftFindsEachKind(t *testing.T) {
	t.Parallel()
	err := harness.Do(func(t harness.T) {
		w := harness.New(t)
		w.Shell(`touch "$TMPDIR/forgotten"; node -e 'child_process.spawn("node", ["-e", "setTimeout(() => {}, 6e5)"], {detached: true, stdio: "ignore"}).unref()'`)
		listener, err := net.Listen("unix", w.Path("home/socket"))
		if err != nil {
			t.Fatalf("%v", err)
		}
		defer listener.Close()
		w.AssertNothingLeft()
	})
	assertMentions(t, err, "tmp/forgotten is left", "home/socket is left", "process ")
}

func TestAssertExactFindsOneTokenAndAWrongCost(t *testing.T) {
	t.Parallel()
	const model = "claude-opus-5-5"
	table, err := pricing.Load("")
	if err != nil {
		t.Fatal(err)
	}
	tokens := pricing.Tokens{Input: 100, Output: 20, CacheRead: 3000, CacheWriteShort: 400, CacheWriteLong: 50}
	compare := func(counted pricing.Tokens, surcharge pricing.USD) error {
		event := usage.Event{Timestamp: time.Now()}
		event.Hops = []usage.Attempt{{Usage: usage.Price(table, event.Timestamp, usage.Metered, []usage.Call{{Model: model, Tokens: counted}})}}
		event.Sum()
		event.CostUSD += surcharge
		return harness.Do(func(t harness.T) {
			harness.New(t).AssertExact(event, []standin.Request{{Model: model, Answered: model, Served: tokens}})
		})
	}
	if err := compare(tokens, 0); err != nil {
		t.Errorf("a true event failed: %v", err)
	}
	assertMentions(t, compare(tokens.Add(pricing.Tokens{CacheRead: 1}), 0), "totals", "tokens by model")
	assertMentions(t, compare(tokens, 10), "list price")
}

func assertMentions(t *testing.T, err error, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("failures lack %q: %v", want, err)
		}
	}
}
