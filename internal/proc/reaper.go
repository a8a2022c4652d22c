package proc

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// children records every child that has not been waited for. There is one per
// program, as there is one SIGCHLD.
var children = registry{running: map[int]*Child{}}

type registry struct {
	// mu is held across each start, so that the reaper cannot meet a child
	// before it is recorded.
	mu       sync.Mutex
	running  map[int]*Child
	adopting bool
}

// Adopt makes the launcher the parent of its descendants' orphans, and reaps
// those. Call it before the first Start. From then on, every child must come
// from this package: any other's exit status would be taken.
func Adopt() (stop func()) {
	if !setSubreaper(true) {
		return func() {}
	}
	children.setAdopting(true)
	exits, quit := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for {
			children.reap()
			select {
			case <-exits:
			case <-quit:
				return
			}
		}
	}()
	return sync.OnceFunc(func() {
		signal.Stop(exits)
		close(quit)
		children.reap()
		children.setAdopting(false)
		setSubreaper(false)
	})
}

// ForwardedSignals lists what an init passes on to its command.
func ForwardedSignals() []os.Signal {
	return []os.Signal{
		syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH,
	}
}

func (r *registry) setAdopting(on bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.adopting = on
}

func (r *registry) start(c *Child) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := c.cmd.Start(); err != nil {
		return err
	}
	r.running[c.Pid()] = c
	return nil
}

func (r *registry) forget(c *Child) {
	r.mu.Lock()
	if r.running[c.Pid()] == c {
		delete(r.running, c.Pid())
	}
	r.mu.Unlock()
	r.reap() // c's zombie may have hidden others
}

// reap takes the status of every exited child that nobody is waiting for.
func (r *registry) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.adopting {
		pid := peekExited()
		if pid <= 0 || r.running[pid] != nil {
			return
		}
		_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
	}
}

// noStrangers proves without a scan that an exited child left nothing behind:
// whatever it had left would now be a child of the launcher.
func (r *registry) noStrangers() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.adopting {
		return false
	}
	pids, ok := childPids(os.Getpid())
	for _, pid := range pids {
		ok = ok && r.running[pid] != nil
	}
	return ok
}
