package main

import (
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/usage"
)

// episode is a plan being played, in a world of its own.
type episode struct {
	episodePlan
	world    *harness.World
	disk     *harness.Disk
	diskFull bool
	tasks    []*task
	servers  serverPool
	clients  sync.WaitGroup
}

// task has one run, or two.
type task struct {
	taskPlan
	name        string
	first, next *taskRun
}

func playEpisodes(o options) report {
	kinds := serverKinds
	if o.fullDisk {
		kinds = slices.Concat(serverKinds, diskKinds)
	}
	return playKinds(o, kinds)
}

func playKinds(o options, kinds []episodeKind) report {
	reports := make([]report, o.episodes)
	slots := make(chan struct{}, o.parallel)
	var playing sync.WaitGroup
	for number := max(o.only, 1); number <= o.episodes; number++ {
		slots <- struct{}{}
		playing.Go(func() {
			reports[number-1] = playEpisode(o, planEpisode(o.seed, number, kinds))
			<-slots
		})
	}
	playing.Wait()
	total := newReport()
	for _, one := range reports {
		total.add(one)
	}
	return total
}

func playEpisode(o options, p episodePlan) report {
	result := newReport()
	err := harness.Do(func(t harness.T) {
		e := newEpisode(t, o, p)
		if p.viaServer {
			e.playOnServers()
		} else {
			e.playOnCommandLine()
		}
		e.setDiskFull(false)
		e.world.Launcher("flush").Exits(0)
		e.audit(&result)
	})
	if err != nil {
		result.defect(broken, "%s: %v", p, err)
	}
	return result
}

func newEpisode(t harness.T, o options, p episodePlan) *episode {
	e := &episode{episodePlan: p, world: newWorld(t, o)}
	// A dead server's port may go to another episode's, which must refuse this one's clients.
	e.world.Env["LAUNCHER_API_TOKEN"] = rand.Text()
	e.world.LLM(harness.Map{
		"provider":  "claude-cli",
		"providers": harness.Map{"claude-cli": hop("claude-cli", false), "codex-cli": hop("codex-cli", false)},
	})
	if p.fillsDisk {
		e.disk = e.world.SmallDisk(2)
	}
	for i, planned := range p.tasks {
		task := &task{taskPlan: planned, name: fmt.Sprint("task-", i)}
		task.first = e.newRun(task, "first", planned.provider)
		task.first.env["FAKE_TURNS"], task.first.env["FAKE_GATE"] = "2", e.world.Path("gate")
		if planned.crashes {
			task.first.env["FAKE_END"] = "crash"
		}
		if planned.grandchild {
			task.first.env["FAKE_GRANDCHILD"] = "1"
		}
		e.tasks = append(e.tasks, task)
	}
	return e
}

func (e *episode) newRun(task *task, name, provider string) *taskRun {
	id := task.name + "-" + name
	env := map[string]string{"FAKE_OPENINGS": e.world.Write(id+".openings", "")}
	return &taskRun{id: id, task: task.name, provider: provider, env: env, noRoom: e.diskFull}
}

func (e *episode) endTools() { e.world.Write("gate", "") }

func (e *episode) setDiskFull(full bool) {
	switch {
	case !e.fillsDisk:
		return
	case full:
		e.disk.Fill()
	default:
		e.disk.Free()
	}
	e.diskFull = full
}

// awaitSignalTime fills the disk, if the plan says so, and returns when the signal is due.
func (e *episode) awaitSignalTime() {
	e.setDiskFull(true)
	if e.after == toolEnded {
		e.endTools()
	}
	time.Sleep(e.delay)
}

// prepareDiskForNextRuns follows the end of the first launcher.
func (e *episode) prepareDiskForNextRuns() {
	if e.flushWhileFull {
		e.world.Launcher("flush") // it may well fail
	}
	e.setDiskFull(e.staysFull) // filled again, as ended runs give space back
}

func (e *episode) playOnCommandLine() {
	task := e.tasks[0]
	first := e.startCommand(task.first)
	first.Await("the tool", func() bool {
		return slices.ContainsFunc(first.Live("CLI_PROGRESS"), func(event harness.Map) bool { return event["tool"] != nil })
	})
	task.first.toolSeen.Store(true)
	e.awaitSignalTime()
	if e.signal == 0 {
		e.endTools()
	} else {
		first.SignalIfRunning(e.signal)
	}
	first.Wait()

	e.prepareDiskForNextRuns()
	task.next = e.newRun(task, "next", task.nextProvider)
	task.next.noteResult(e.startCommand(task.next).Result().Event)
}

func (e *episode) startCommand(r *taskRun) *harness.Process {
	cmd := e.world.Command("launcher", "run", "--output", "jsonl", "--no-fallback", "--run-id", r.id, "--task", r.task, "--provider", r.provider, r.prompt())
	for name, value := range r.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return e.world.StartCommand(cmd)
}

func (e *episode) playOnServers() {
	first := e.startServer()
	if e.twoServers {
		e.startServer()
	}
	for _, task := range e.tasks {
		for caller := range task.callers {
			e.clients.Go(func() { task.first.post(&e.servers, caller) })
		}
	}
	if e.after != launch {
		first.Await("every task's tool", func() bool {
			return !slices.ContainsFunc(e.tasks, func(task *task) bool { return !task.first.toolSeen.Load() })
		})
	}
	e.cancelRuns(beforeSignal, first)
	e.awaitSignalTime()
	if e.signal == 0 {
		e.endTools()
		e.clients.Wait()
	}
	// Even a healthy server is replaced, so that the next one has only the disk to go by.
	first.stop(e.signal)

	e.prepareDiskForNextRuns()
	e.cancelRuns(afterRestart, e.startServer())
	e.endTools()
	e.clients.Wait()
	for i, task := range e.tasks {
		task.first.post(&e.servers, i)
		if !slices.ContainsFunc(task.first.results, func(event usage.Event) bool { return event.Outcome == usage.Completed }) {
			task.next = e.newRun(task, "next", task.nextProvider)
			task.next.post(&e.servers, i)
		}
	}
	for _, server := range e.servers.running() {
		server.stop(syscall.SIGTERM)
	}
}

func (e *episode) startServer() *server {
	s := &server{Server: e.world.Serve("--drain-timeout", "100ms")}
	e.servers.add(s)
	return s
}

func (e *episode) cancelRuns(now cancelTime, s *server) {
	for _, task := range e.tasks {
		if task.cancel == now {
			e.clients.Go(func() {
				time.Sleep(task.delay)
				task.first.delete(s)
			})
		}
	}
}
