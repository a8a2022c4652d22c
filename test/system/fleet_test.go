//go:build system

package system

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// settle brings pods in step whatever the machine's load, which a run does only within its patience.
func settle(pods ...*harness.World) {
	for _, pod := range pods {
		pod.Launcher("flush").Exits(0)
	}
}

func TestFleetSharesACooldownAndItsClearing(t *testing.T) {
	store := startValkey(t)
	a, b, c, other := store.pod("a", harness.Map{}), store.pod("b", harness.Map{}), store.pod("c", harness.Map{}), store.pod("other", harness.Map{})
	other.Env["CLAUDE_CODE_OAUTH_TOKEN"] += "-other"
	a.API.Script(standin.Anthropic, standin.Step{Fault: standin.Quota, ResetAt: time.Now().Add(48 * time.Hour)})
	harness.AssertAttempts(t, a.Run("The task.").Exits(75).Result().Event, "claude-cli:failed/quota")
	for _, pod := range []*harness.World{b, c} {
		harness.AssertAttempts(t, pod.Run("The task.").Exits(75).Result().Event, "claude-cli:skipped/cooldown")
		if sent := len(pod.API.Requests()); sent > 0 {
			t.Errorf("a pod sent %d requests", sent)
		}
	}
	harness.AssertAttempts(t, other.Run("The task.").Exits(0).Result().Event, "claude-cli:completed")
	harness.AssertContains(t, other.Launcher("cooldown").Exits(0).Stdout(), "claude-cli of another pod")
	harness.AssertContains(t, other.Launcher("cooldown", "clear", "claude-cli").Exits(0).Stdout(), "cleared: 0")

	fresh := store.pod("fresh", harness.Map{})
	harness.AssertContains(t, fresh.Serve().Call("GET", "/v1/providers", nil).Body, `"status":"cooldown"`)
	harness.AssertContains(t, store.pod("doctor", harness.Map{}).Launcher("doctor").Exits(1).Stdout(), "out of quota until", "redis://"+store.address)

	waiting := b.StartRun("The task.", "--wait")
	waiting.AwaitLive("PROVIDER_EXHAUSTED")
	harness.AssertContains(t, c.Launcher("cooldown", "clear").Exits(0).Stdout(), "cleared: 1")
	waiting.Exits(0)
	harness.AssertContains(t, a.Launcher("metrics").Exits(0).Stdout(), `hop="claude-cli"`)
	if own := a.Shell("env -u LAUNCHER_FLEET_URL " + harness.Launcher(t) + " cooldown"); !strings.Contains(own, "No hop") {
		t.Errorf("the metrics left a stale copy: %s", own)
	}
	harness.AssertAttempts(t, a.Run("The task.").Exits(0).Result().Event, "claude-cli:completed")
}

func TestFleetSharesReadingsAndEventsButNoSecret(t *testing.T) {
	store := startValkey(t)
	a, b, c := store.pod("a", harness.Map{}), store.pod("b", harness.Map{"quotaReserve": 0.5}), store.pod("c", harness.Map{})
	a.Link("launcher", harness.Launcher(t))
	step := standin.Shell(": " + valkeyPassword + "; env >env; launcher events --fleet >nested 2>&1; echo exit $? >>nested; " +
		"until [ -e gate ]; do sleep 0.05; done")
	step.QuotaUsed, step.ResetAt = 0.8, time.Now().Add(4*time.Hour)
	a.API.Script(standin.Anthropic, step, standin.Reply("A private reply."))
	c.Run("A private prompt.").Exits(0)
	run := a.StartRun("A private prompt.")
	run.Await("the reading to be shared", func() bool { return strings.Contains(store.dump(), `"usedRatio":0.8`) })
	harness.AssertAttempts(t, b.Run("The task.").Exits(75).Result().Event, "claude-cli:skipped/reserved")
	harness.AssertContains(t, store.pod("desk", harness.Map{}).Launcher("quota", "--fleet").Exits(0).Stdout(), "80%")
	run.Await("the nested launcher", func() bool { return a.Exists("work/nested") && strings.Contains(a.Read("work/nested"), "exit ") })
	harness.AssertContains(t, a.Read("work/nested"), `"agentId":"c"`, "exit 0")

	store.kill()
	store.start()
	a.Write("work/gate", "")
	run.Exits(0)
	settle(a, b, c)
	assertHolds(t, b, ledgerOf(a), ledgerOf(b), ledgerOf(c))
	report := []string{"usage", "--by", "agent", "--output", "csv"}
	fleet := b.Launcher(append(report, "--fleet")...).Exits(0).Stdout()
	if files := b.Launcher(append(report, ledgerOf(a), ledgerOf(b), ledgerOf(c))...).Exits(0).Stdout(); fleet != files {
		t.Errorf("the fleet's report:\n%s\nthe ledgers':\n%s", fleet, files)
	}
	harness.AssertContains(t, b.Launcher("runs", "--fleet").Exits(0).Stdout(), a.Ledger()[0].EventID, c.Ledger()[0].EventID)

	dump := store.dump()
	harness.AssertContains(t, dump, `"usedRatio":0.8`)
	for _, secret := range []string{"private", "until [", harness.ClaudeToken, valkeyPassword, a.Dir} {
		if strings.Contains(dump, secret) {
			t.Errorf("the store has %q", secret)
		}
	}
	served := a.Launcher("serve", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--", "env").Exits(0)
	seen := a.Read("work/env") + run.Stdout() + run.Stderr() + served.Stdout() + served.Stderr() + a.Launcher("run", "--dry-run", "Hi.").Exits(0).Stdout()
	seen += a.Launcher("show", a.Ledger()[0].EventID, "--output", "json").Exits(0).Stdout()
	if strings.Contains(seen, valkeyPassword) || strings.Contains(seen, "LAUNCHER_FLEET_URL") {
		t.Error("a child or a log has the store's URL")
	}
}

func TestFleetLetsOnePodProbeForAll(t *testing.T) {
	store := startValkey(t)
	a, b := store.join(harness.NewOnFake(t), "a"), store.join(harness.NewOnFake(t), "b")
	account, now := a.Run("The task.").Exits(0).Result().Event.Hops[0].Account, time.Now()
	store.putCooldownWithProbeDue(account, now)
	settle(a)

	probe := b.StartBusyFake()
	harness.AssertAttempts(t, a.Run("The task.").Exits(75).Result().Event, "claude-cli:skipped/cooldown")
	b.Write("gate", "")
	probe.Exits(0)
	settle(b)
	harness.AssertContains(t, a.Launcher("cooldown").Exits(0).Stdout(), "No hop")
}

func TestFleetNeverSharesAnAccountThatIsAPlace(t *testing.T) {
	store := startValkey(t)
	w := store.join(harness.NewOnFake(t, "FAKE_END=quota"), "a")
	w.LogOutClaude()
	w.Write("home/.claude/.credentials.json", `{"claudeAiOauth":{"accessToken":"dummy","refreshToken":"dummy"}}`)
	if hop := w.Run("The task.").Exits(75).Result().Event.Hops[0]; hop.Account != "" || hop.Reason != "quota" {
		t.Fatalf("the attempt is %+v", hop)
	}
	settle(w)
	w.Launcher("doctor")
	harness.AssertContains(t, w.Launcher("cooldown", "clear").Exits(0).Stdout(), "cleared: 1")
	if dump := store.dump(); strings.Contains(dump, "launcher:v1:account") {
		t.Error(dump)
	}
}

func TestFleetCatchesUpAStoreThatWasFrozenDownOrEmptied(t *testing.T) {
	store := startValkey(t)
	a, b := store.join(harness.NewOnFake(t), "a"), store.join(harness.NewOnFake(t), "b")
	runWarned := func() {
		t.Helper()
		run := a.Run("The task.").Exits(0)
		if warnings := run.Result().Warnings; len(warnings) != 1 || strings.Count(run.Stderr(), "fleet's store") != 1 {
			t.Errorf("warnings %q, and in the log:\n%s", warnings, run.Stderr())
		}
	}
	store.process.Signal(syscall.SIGSTOP)
	runWarned()
	store.kill()
	runWarned()
	for _, command := range []string{"usage", "quota", "runs", "events"} {
		if dead := a.Launcher(command, "--fleet").Exits(1); dead.Stdout() != "" || !strings.Contains(dead.Stderr(), store.address) {
			t.Errorf("with a dead store: %s", dead)
		}
	}
	a.Launcher("flush").Exits(75)
	a.Launcher("cooldown", "clear").Exits(1)

	rotated := ledgerOf(a) + ".1"
	if err := os.Rename(ledgerOf(a), rotated); err != nil {
		t.Fatal(err)
	}
	store.start()
	a.Run("The task.").Exits(0)
	assertHolds(t, b, rotated, ledgerOf(a))

	store.do("FLUSHALL")
	server := a.Serve()
	server.Await("the store to be filled again", func() bool { return store.events() == 3 })
	settle(a)
	assertHolds(t, b, rotated, ledgerOf(a))
	harness.AssertContains(t, b.Launcher("usage", "--fleet").Exits(0).Stderr(), "was found emptied")
}

func TestFleetChecksTheStoresCertificate(t *testing.T) {
	store, front := startValkey(t), httptest.NewTLSServer(nil)
	defer front.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: front.TLS.Certificates})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", store.address); err == nil {
				go relay(client, server)
				go relay(server, client)
			}
		}
	}()
	w := harness.NewOnFake(t)
	w.Env["LAUNCHER_FLEET_URL"] = "rediss://default:" + valkeyPassword + "@" + listener.Addr().String() + "/3"
	w.Run("The task.").Exits(0)
	harness.AssertContains(t, w.Launcher("flush").Exits(75).Stdout(), "certificate")
	w.Env["SSL_CERT_FILE"] = w.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	assertHolds(t, w, ledgerOf(w))
	if dump := store.dump(); dump != "" {
		t.Errorf("database 0 has %s", dump)
	}
}

func relay(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}

func TestFleetClearOutdatesACooldownThatWasNeverSent(t *testing.T) {
	store := startValkey(t)
	a, b := store.join(harness.NewOnFake(t, "FAKE_END=quota"), "a"), store.join(harness.NewOnFake(t), "b")
	b.Run("The task.").Exits(0)
	store.kill()
	a.Run("The task.").Exits(75)
	store.start()
	b.Launcher("cooldown", "clear", "claude-cli").Exits(0)
	settle(a)
	for _, pod := range []*harness.World{a, b} {
		harness.AssertContains(t, pod.Launcher("cooldown").Exits(0).Stdout(), "No hop")
	}
}

func TestFleetBoundsAndChecksItsEvents(t *testing.T) {
	store := startValkey(t)
	w := store.join(harness.NewOnFake(t), "a")
	event := w.Run("The task.").Exits(0).Result().Event
	line, stamp := w.Read(ledgerOf(w)), event.Timestamp.Format(time.RFC3339Nano)
	copyOf := func(id string, age time.Duration) string {
		return strings.NewReplacer(event.EventID, id, stamp, event.Timestamp.Add(-age).Format(time.RFC3339Nano)).Replace(line)
	}
	const day = 24 * time.Hour
	w.Write(ledgerOf(w), line+copyOf("expired", 36*day)+copyOf("old", 30*day)+copyOf("recent", day))
	store.do("ZADD", "launcher:v1:events", 0, "0000000000001 expired {}", 0, "9 damaged {")
	all := w.Launcher("events", "--fleet").Exits(0)
	if strings.Count(all.Stdout(), "\n") != 3 || store.events() != 4 || !strings.Contains(all.Stderr(), "damaged events left out: 1") {
		t.Errorf("%d members, and %s", store.events(), all)
	}

	store.do("HSET", "launcher:v1:totals", "maxBytes", 7*len(line)/2)
	w.Run("The task.").Exits(0)
	settle(w)
	full := w.Launcher("events", "--fleet").Exits(0)
	if lines := slices.Collect(strings.Lines(full.Stdout())); len(lines) != 3 || !strings.Contains(lines[0], "recent") {
		t.Errorf("a full store has %q", lines)
	}
	harness.AssertContains(t, full.Stderr(), "is full", "maxBytes")
}

func TestFleetSharesAReadingThatWasAskedFor(t *testing.T) {
	store := startValkey(t)
	w := store.join(harness.New(t), "a")
	w.LLM(harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol"})
	w.API.Plans.Set(standin.PlanUse{Week: 34, ResetAt: time.Now().Add(time.Hour)})

	w.Launcher("quota", "--refresh").Exits(0)

	harness.AssertContains(t, store.dump(), `"usedRatio":0.34`)
}
