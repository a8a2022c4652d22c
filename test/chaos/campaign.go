package main

import (
	"bytes"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

const diskMegabytes = 64

// campaign is one world, and all that is known to have happened in it.
type campaign struct {
	world     *harness.World
	conductor *conductor
	disk      *harness.Disk

	// steadyDisk is read-locked by runs that need the disk to stay as it is.
	steadyDisk sync.RWMutex

	mu        sync.Mutex
	outage    outage
	launchers map[string]*launcher // by name, runs and flushes alike
	realCalls map[string]int       // by run
}

// launcher is one launcher process, and what it went through.
type launcher struct {
	pid  int
	send func(os.Signal) error
	done chan struct{}

	// Set under the campaign's lock while it runs.
	metFullDisk, metBadConductor bool
	// Set before done is closed.
	log    bytes.Buffer
	code   int
	killed bool // by a signal that it did not handle
	hung   bool
}

// newWorld makes a world that has the fake CLIs, and the launcher to try.
func newWorld(t harness.T, o options) *harness.World {
	w := harness.New(t)
	w.Binary = o.launcher
	w.Link("fake-claude", harness.Program(t, "test/fakecli"))
	w.Link("fake-codex", harness.Program(t, "test/fakecli"))
	return w
}

func runCampaign(t harness.T, o options) report {
	c := &campaign{
		world: newWorld(t, o), conductor: newConductor(),
		launchers: map[string]*launcher{}, realCalls: map[string]int{},
	}
	t.Cleanup(c.conductor.server.Close)
	if o.fullDisk {
		c.disk = c.world.SmallDisk(diskMegabytes + o.runs/16)
	}
	c.world.API.Decide(c.answer)

	plans := makePlans(o)
	runs := make([]*run, len(plans))
	slots := make(chan struct{}, o.parallel)
	var running sync.WaitGroup
	for i, p := range plans {
		slots <- struct{}{}
		if p.outage.diskFull {
			for _, earlier := range runs[:i] {
				earlier.noRoom = earlier.noRoom || !earlier.ended() && !earlier.cliBegan()
			}
		}
		c.setOutage(p.outage)
		runs[i] = c.startRun(p)
		running.Go(func() {
			runs[i].see()
			<-slots
		})
		if p.flush {
			flush := c.start("flush-beside-"+p.id, nil, "flush")
			running.Go(func() { flush.killAfter(p.flushLife) })
		}
	}
	running.Wait()

	c.setOutage(outage{})
	last := c.start("last-flush", nil, "flush")
	last.wait()
	return c.audit(runs, last)
}

func (c *campaign) setOutage(to outage) {
	if to.diskFull != c.outage.diskFull {
		c.steadyDisk.Lock()
		defer c.steadyDisk.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case to.diskFull:
		c.disk.Fill() // again and again, as ended runs give space back
	case c.outage.diskFull:
		c.disk.Free()
	}
	c.outage = to
	c.conductor.setMood(to.conductor)
	for _, l := range c.launchers {
		if !l.ended() {
			l.meet(to)
		}
	}
}

func (l *launcher) meet(o outage) {
	l.metFullDisk = l.metFullDisk || o.diskFull
	l.metBadConductor = l.metBadConductor || o.conductor != healthy
}

func (c *campaign) start(name string, env []string, args ...string) *launcher {
	l := &launcher{done: make(chan struct{})}
	cmd := c.world.Command("launcher", args...)
	cmd.Env = slices.Concat(cmd.Env, env, []string{"CONDUCTOR_BASE_URL=" + c.conductor.address(name)})
	cmd.Stderr = &l.log
	if err := cmd.Start(); err != nil {
		c.world.T.Fatalf("start %s: %v", name, err)
	}
	l.pid, l.send = cmd.Process.Pid, cmd.Process.Signal
	go func() {
		_ = cmd.Wait() // the status is in ProcessState
		l.code, l.killed = cmd.ProcessState.ExitCode(), !cmd.ProcessState.Exited()
		close(l.done)
	}()
	c.mu.Lock()
	defer c.mu.Unlock()
	l.meet(c.outage)
	c.launchers[name] = l
	return l
}

func (l *launcher) ended() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

func (l *launcher) wait() {
	select {
	case <-l.done:
	case <-time.After(harness.Patience):
		l.hung = true
		_ = l.send(syscall.SIGQUIT) // a Go program answers with its stacks
		<-l.done
	}
}

func (l *launcher) killAfter(life time.Duration) {
	if life > 0 {
		time.Sleep(life)
		_ = l.send(syscall.SIGKILL)
	}
	l.wait()
}

// runOf tells a request's run by its prompt.
func runOf(request standin.Request) string {
	_, rest, _ := bytes.Cut(request.Body, []byte(promptPrefix))
	id, _, _ := bytes.Cut(rest, []byte("."))
	return string(id)
}

// answer gives each run on a real CLI a tool call and a reply.
func (c *campaign) answer(request standin.Request) (standin.Step, bool) {
	id := runOf(request)
	if id == "" || request.Role != standin.Main {
		return standin.Step{}, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.realCalls[id]++
	if c.realCalls[id] == 1 {
		return standin.Shell("sleep 0.3"), true
	}
	return standin.Reply("Done."), true
}
