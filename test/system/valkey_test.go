//go:build system

package system

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"rig.internal/launcher/test/harness"
)

const valkeyPassword = "dummy-Valkey-password-7"

// valkey is a real server on loopback that keeps nothing on disk.
type valkey struct {
	t       *testing.T
	home    *harness.World
	address string
	flags   []string
	process *harness.Process
}

func startValkey(t *testing.T, flags ...string) *valkey {
	v := &valkey{t: t, home: harness.New(t), address: harness.FreeAddress(t), flags: flags}
	v.start()
	return v
}

func (v *valkey) start() {
	program := ""
	for _, name := range []string{"redis-server", filepath.Join(os.Getenv("TEST_CACHE"), "valkey/bin/valkey-server"), "valkey-server"} {
		if path, err := exec.LookPath(name); err == nil {
			program = path
		}
	}
	if program == "" {
		v.t.Fatal("there is no valkey-server; run this through `make test-system`, which installs it")
	}
	host, port, _ := net.SplitHostPort(v.address)
	args := append([]string{"--bind", host, "--port", port, "--save", "", "--requirepass", valkeyPassword}, v.flags...)
	v.process = v.home.StartCommand(v.home.Command(program, args...))
	v.process.Await("Valkey to listen", func() bool { return strings.Contains(v.process.Stdout(), "Ready to accept connections") })
}

func (v *valkey) kill() { v.process.Signal(syscall.SIGKILL).Wait() }

func (v *valkey) url() string { return "redis://:" + valkeyPassword + "@" + v.address }

func (v *valkey) do(command string, args ...any) any {
	v.t.Helper()
	conn, err := redis.DialURL(v.url())
	if err != nil {
		v.t.Fatal(err)
	}
	defer conn.Close()
	reply, err := conn.Do(command, args...)
	if err != nil {
		v.t.Fatal(err)
	}
	return reply
}

func (v *valkey) events() int { return int(v.do("ZCARD", "launcher:v1:events").(int64)) }

func (v *valkey) putCooldownWithProbeDue(account string, now time.Time) {
	due := fmt.Sprintf(`%d {"hop":"claude","until":%q,"nextProbe":%q}`, now.UnixMilli(), now.Add(time.Hour).Format(time.RFC3339), now.Format(time.RFC3339))
	v.do("HSET", "launcher:v1:account:"+account, "cooldown:", due)
}

// dump is every key and all that it holds.
func (v *valkey) dump() string {
	var all strings.Builder
	keys, _ := redis.Strings(v.do("KEYS", "*"), nil)
	for _, key := range keys {
		if !strings.HasPrefix(key, "launcher:v1:") {
			v.t.Errorf("the key %s has no prefix", key)
		}
		if v.do("TYPE", key) == "hash" {
			fmt.Fprintf(&all, "%s %s\n", key, v.do("HGETALL", key))
		} else {
			fmt.Fprintf(&all, "%s %s\n", key, v.do("ZRANGE", key, 0, -1))
		}
	}
	return all.String()
}

// pod is a machine of its own on the store, with Claude Code as its one hop.
func (v *valkey) pod(name string, llm harness.Map) *harness.World {
	w := harness.New(v.t)
	llm["provider"], llm["model"] = "claude-cli", "claude-opus-5-5"
	w.LLM(llm)
	return v.join(w, name)
}

func (v *valkey) join(w *harness.World, name string) *harness.World {
	w.Env["LAUNCHER_FLEET_URL"], w.Env["AGENT_ID"] = v.url(), name
	return w
}

// assertHolds checks that the fleet's events are those of the ledger files, each once.
func assertHolds(t *testing.T, reader *harness.World, ledgers ...string) {
	t.Helper()
	var want []string
	for _, path := range ledgers {
		want = slices.AppendSeq(want, strings.Lines(reader.Read(path)))
	}
	slices.Sort(want)
	if got := slices.Sorted(strings.Lines(reader.Launcher("events", "--fleet").Exits(0).Stdout())); !slices.Equal(got, want) {
		t.Errorf("the store has %d events, which are not the ledgers' %d", len(got), len(want))
	}
}

func ledgerOf(w *harness.World) string { return w.State + "/ledger.jsonl" }
