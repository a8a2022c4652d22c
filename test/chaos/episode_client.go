package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/usage"
)

// server is a `launcher serve` of an episode.
type server struct {
	*harness.Server
	stopping atomic.Bool
}

// stop kills the server if that is the signal, and otherwise drains it.
func (s *server) stop(signal syscall.Signal) {
	s.stopping.Store(true)
	if signal == syscall.SIGKILL {
		s.Signal(signal).Wait()
		return
	}
	s.Signal(syscall.SIGTERM).Exits(0)
}

// serverPool is the servers among which clients choose.
type serverPool struct {
	mu      sync.Mutex
	servers []*server
}

func (p *serverPool) add(s *server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.servers = append(p.servers, s)
}

func (p *serverPool) running() []*server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.servers), func(s *server) bool { return !s.Running() })
}

// taskRun is one run id, and all that its clients were told of it.
type taskRun struct {
	id, task, provider string
	env                map[string]string
	noRoom             bool // the disk was full before it began
	// toolSeen says that a launcher reported the run's tool, and so knew of its work.
	toolSeen atomic.Bool

	mu       sync.Mutex
	results  []usage.Event
	refusals []refusal
}

// refusal is a final answer that is no result. Its status is 0 if no server answered.
type refusal struct {
	status int
	text   string
}

func (r refusal) String() string { return fmt.Sprint(r.status, " ", r.text) }

func (r *taskRun) prompt() string { return promptPrefix + r.task + "." }

func (r *taskRun) noteResult(event usage.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results = append(r.results, event)
}

func (r *taskRun) noteRefusal(status int, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusals = append(r.refusals, refusal{status, text})
}

// post sends the run to one server after another, from the one numbered turn, until it has an answer.
func (r *taskRun) post(pool *serverPool, turn int) {
	for deadline := time.Now().Add(harness.Patience); time.Now().Before(deadline); turn++ {
		if servers := pool.running(); len(servers) > 0 && r.postTo(servers[turn%len(servers)]) {
			return
		}
		time.Sleep(5 * pollInterval)
	}
	r.noteRefusal(0, "no server answered")
}

func (r *taskRun) postTo(s *server) (answered bool) {
	response, err := s.OpenStream(harness.Map{"prompt": r.prompt(), "runId": r.id, "task": r.task, "provider": r.provider, "noFallback": true, "env": r.env})
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return r.readAnswer(json.NewDecoder(response.Body))
	}
	if s.stopping.Load() {
		return false
	}
	text, _ := io.ReadAll(response.Body) // the status is what counts
	r.noteRefusal(response.StatusCode, string(text))
	return true
}

// readAnswer reads live events up to the result, and says whether that came.
func (r *taskRun) readAnswer(answer *json.Decoder) bool {
	for {
		var line struct {
			Type, Tool string
			Event      usage.Event
		}
		if answer.Decode(&line) != nil {
			return false
		}
		if line.Tool != "" {
			r.toolSeen.Store(true)
		}
		if line.Type == "RESULT" {
			r.noteResult(line.Event)
			return true
		}
	}
}

// delete cancels the run. It may be refused: the run may be another server's, or not have begun.
func (r *taskRun) delete(s *server) {
	response, err := harness.Fetch(http.MethodDelete, s.URL+"/v1/runs/"+r.id, s.Token, nil)
	var result harness.Result
	if err == nil && response.Status == http.StatusOK && json.Unmarshal([]byte(response.Body), &result) == nil {
		r.noteResult(result.Event)
	}
}
