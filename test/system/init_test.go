//go:build system

package system

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// initProcess is a launcher that is PID 1 of a PID namespace of its own.
type initProcess struct {
	*harness.Process
	t   *testing.T
	pid int // as seen from outside
}

func initStart(t *testing.T, w *harness.World, args ...string) initProcess {
	t.Helper()
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		t.Fatalf("install util-linux: %v", err)
	}
	flags := []string{"--pid", "--fork", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		flags = append(flags, "--map-current-user")
	}
	p := initProcess{t: t, Process: w.StartCommand(w.Command(unshare, slices.Concat(flags, []string{harness.Launcher(t)}, args)...))}
	p.Await("the namespace", func() bool {
		for pid := range initChildren(t, p.Pid()) {
			p.pid = pid
		}
		return p.pid != 0
	})
	if status := w.Read(fmt.Sprintf("/proc/%d/status", p.pid)); !strings.Contains(status, fmt.Sprintf("\t%d\t1\n", p.pid)) {
		t.Fatalf("the launcher is not PID 1:\n%s", status)
	}
	return p
}

// initChildren returns the states of a process's children, by pid.
func initChildren(t *testing.T, parent int) map[int]string {
	t.Helper()
	table, err := exec.Command("ps", "-axo", "ppid=,pid=,stat=").Output()
	if err != nil {
		t.Fatal(err)
	}
	children := map[int]string{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); fields[0] == strconv.Itoa(parent) {
			pid, _ := strconv.Atoi(fields[1])
			children[pid] = fields[2]
		}
	}
	return children
}

func (p initProcess) terminate() {
	p.t.Helper()
	if err := syscall.Kill(p.pid, syscall.SIGTERM); err != nil {
		p.t.Fatal(err)
	}
}

// initOrphans leaves 300 short-lived processes to PID 1, and then a file.
const initOrphans = `for i in $(seq 300); do (sleep 0.01 &); done; touch orphaned; `

// awaitReaped waits until initOrphans has run and PID 1 has only its own child.
func (p initProcess) awaitReaped(w *harness.World) {
	p.t.Helper()
	p.Await("the orphans to be reaped", func() bool { return w.Exists("work/orphaned") && len(initChildren(p.t, p.pid)) == 1 })
}

func TestInitServe(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
	w.Env["LAUNCHER_API_TOKEN"] = harness.APIToken
	hold := make(chan struct{})
	w.API.Script(standin.Anthropic, standin.Step{Text: "Finished.", Hold: hold})
	// Only the flush at the end of the drain can deliver in time.
	w.Conductor.Next(standin.Answer{Status: http.StatusServiceUnavailable})
	w.Write("work/signalled.js", `fetch(process.env.CONDUCTOR_BASE_URL + "/api/events", {method: "POST", body: '{"type":"SIGNALLED"}'})`)
	api, metrics := harness.FreeAddress(t), harness.FreeAddress(t)
	p := initStart(t, w, "serve", "--listen", api, "--metrics-listen", metrics, "--drain-timeout", "1h", "--",
		"bash", "-c", `trap 'node signalled.js; exit 9' TERM; `+initOrphans+`while :; do sleep 0.05; done`)
	p.awaitReaped(w)

	answered := make(chan string, 1)
	go func() {
		response, err := harness.Fetch(http.MethodPost, "http://"+api+"/v1/runs", harness.APIToken, harness.Map{"prompt": "Do it."})
		answered <- fmt.Sprint(response.Body, err)
	}()
	p.Await("the model call", func() bool { return len(w.MainRequests()) > 0 })
	p.terminate()
	p.Await("the drain", func() bool {
		response, _ := harness.Fetch(http.MethodGet, "http://"+metrics+"/readyz", "", nil)
		return response.Status == http.StatusServiceUnavailable
	})
	close(hold)

	p.Exits(9)
	if answer := <-answered; !strings.Contains(answer, `"text":"Finished."`) {
		t.Errorf("the caller got %s", answer)
	}
	var order []string
	for _, post := range w.Conductor.Posts() {
		if post.Accepted {
			order = append(order, post.Type)
		}
	}
	if want := []string{usage.EventType, "SIGNALLED"}; !slices.Equal(order, want) {
		t.Errorf("the conductor took %v, want %v", order, want)
	}
}

func TestInitRun(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
	w.API.Script(standin.Anthropic, standin.Shell(initOrphans+"sleep 600"))
	p := initStart(t, w, "run", "--output", "json", "Do it.")
	p.awaitReaped(w)

	p.terminate()
	event := p.Exits(128 + int(syscall.SIGTERM)).Result().Event
	if delivered := w.Delivered(); event.Outcome != usage.Canceled || len(delivered) != 1 {
		t.Errorf("outcome %s and %d deliveries, want one canceled run", event.Outcome, len(delivered))
	}
	w.AssertTokens(event, w.API.Requests())
}
