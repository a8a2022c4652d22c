package run

import (
	"sync/atomic"
	"time"

	"rig.internal/launcher/internal/agentcli"
	"rig.internal/launcher/internal/proc"
)

// The pause between two looks at an attempt's processes starts at the first of
// these when a tool starts, and doubles up to the second.
const (
	firstLookPause = 250 * time.Millisecond
	maxLookPause   = 2 * time.Second
)

// nestedWatch looks among an attempt's processes for another agent's CLI, which
// a tool's command line does not show if a script starts it.
type nestedWatch struct {
	tools       atomic.Int64  // that have started since the last look
	toolStarted chan struct{} // told only of the first, to spare a burst of them the wake-ups
	stop        chan struct{}
	found       chan string
}

// watchForNestedCLI calls onFound at most once, and before end returns.
func watchForNestedCLI(marker string, hasOwnCLI bool, onFound func()) *nestedWatch {
	w := &nestedWatch{toolStarted: make(chan struct{}, 1), stop: make(chan struct{}), found: make(chan string, 1)}
	go func() {
		defer close(w.found)
		if name := w.watch(marker, hasOwnCLI); name != "" {
			onFound()
			w.found <- name
		}
	}()
	return w
}

func (w *nestedWatch) watch(marker string, hasOwnCLI bool) string {
	look := time.After(maxLookPause) // a hook can start one with no tool
	looked := time.Now()
	for pause := maxLookPause; ; {
		select {
		case <-w.stop:
			return ""
		case <-w.toolStarted:
			pause, look = firstLookPause, time.After(firstLookPause)
		case <-look:
			// A look costs more than a quick tool does, so a burst of them puts it off, but not for long.
			if w.tools.Load() > 1 && time.Since(looked) < maxLookPause {
				look = time.After(firstLookPause)
				w.tools.Store(1)
				continue
			}
			w.tools.Store(0)
			if name := agentcli.InTree(proc.Trees(marker), hasOwnCLI); name != "" {
				return name
			}
			pause = min(2*pause, maxLookPause)
			look, looked = time.After(pause), time.Now()
		}
	}
}

func (w *nestedWatch) noteTool() {
	if w.tools.Add(1) > 1 {
		return
	}
	select {
	case w.toolStarted <- struct{}{}:
	default:
	}
}

// end returns the name of the CLI that was seen, or "".
func (w *nestedWatch) end() string {
	close(w.stop)
	return <-w.found
}
