package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/runner"
)

// unstoredLife is how long a result stays in memory if the state directory
// could not take it; a stored one is kept as long.
const unstoredLife = 24 * time.Hour

var errCanceled = errors.New("by a request to the run API")

func (s *Server) startRun(w http.ResponseWriter, r *http.Request) error {
	defer s.flights.expectAnswer()()
	var request runner.Request
	if err := readBody(w, r, &request); err != nil {
		return err
	}
	f, err := s.flightFor(request)
	if err != nil {
		return err
	}
	return follow(w, r, f)
}

// flightFor joins or starts a request's run. A known run is looked for first,
// so that it is returned whatever has become of the config or the workdir.
func (s *Server) flightFor(request runner.Request) (f *flight, err error) {
	prompt := chain.PromptHash(request.Prompt)
	f, elsewhere := s.findRun(request.RunID)
	if f == nil && (elsewhere == nil || elsewhere.Prompt == prompt) {
		if f, err = s.launch(request, prompt, elsewhere != nil); err != nil {
			return nil, err
		}
	}
	if f == nil || f.stored.Prompt != prompt {
		return nil, explain(runner.ErrOtherPrompt)
	}
	return f, nil
}

// findRun returns a run that is in this process or has ended, or else one that
// another launcher has in flight.
func (s *Server) findRun(id string) (f *flight, elsewhere *runner.StoredRun) {
	if f = s.flights.find(id); f != nil || id == "" {
		return f, nil
	}
	switch stored, found := s.runner.Stored(id); {
	case !found:
		return nil, nil
	case stored.Result != nil:
		return endedFlight(id, stored), nil
	default:
		return s.flights.find(id), &stored // it may have started here just now
	}
}

func (s *Server) launch(request runner.Request, prompt string, foreign bool) (*flight, error) {
	request.Once = true
	run, err := s.runner.Prepare(s.character.current(), request)
	if err == nil {
		err = run.Ready()
	}
	if err != nil {
		return nil, err
	}
	f := newFlight(run.ID(), prompt)
	f.foreign = foreign
	if admitted, err := s.flights.admit(f); admitted != f {
		f.cancel(nil)
		return admitted, err
	}
	go func() {
		result, err := run.Execute(f.ctx, f.publish)
		var keep time.Duration
		if stored, _ := s.runner.Stored(f.id); err == nil && stored.Result == nil {
			keep = unstoredLife
		}
		s.flights.land(f, result, explain(err), keep)
	}()
	return f, nil
}

// explain gives an error of Execute its status.
func explain(err error) error {
	switch {
	case errors.Is(err, runner.ErrOtherPrompt):
		return refuse(http.StatusConflict, "%v", err)
	case errors.Is(err, errCanceled):
		return refuse(http.StatusConflict, "the run was canceled before it started here")
	case errors.Is(err, errShutdown):
		return refuse(http.StatusServiceUnavailable, "%v; send the request again to the next one", err)
	}
	return err
}

// namedRun returns the run in a request's path. It is nil, with no error, for
// one that another launcher has in flight.
func (s *Server) namedRun(r *http.Request) (*flight, error) {
	id := r.PathValue("runId")
	f, elsewhere := s.findRun(id)
	if f == nil && elsewhere == nil {
		s.runner.Recover(context.WithoutCancel(r.Context())) // its launcher may have died
		f, elsewhere = s.findRun(id)
	}
	if f == nil && elsewhere == nil {
		return nil, refuse(http.StatusNotFound, "no run %.600q is in flight or has ended in the last 24 hours", id)
	}
	return f, nil
}

// runState is the answer about a run in flight.
type runState struct {
	Type      string            `json:"type"`
	RunID     string            `json:"runId"`
	State     string            `json:"state"`
	LastEvent *runner.LiveEvent `json:"lastEvent,omitzero"`
}

func (s *Server) getRun(w http.ResponseWriter, r *http.Request) error {
	f, err := s.namedRun(r)
	if err != nil {
		return err
	}
	state := runState{Type: "STATE", RunID: r.PathValue("runId"), State: "running"}
	if f != nil {
		if f.ctx.Err() != nil {
			state.State = "canceling"
		}
		if events, _, _ := f.since(0); len(events) > 0 {
			state.LastEvent = &events[len(events)-1]
		}
		if f.hasEnded() && f.err == nil {
			writeJSON(w, http.StatusOK, f.stored.Result)
			return nil
		}
	}
	writeJSON(w, http.StatusOK, state)
	return nil
}

func (s *Server) cancelRun(w http.ResponseWriter, r *http.Request) error {
	defer s.flights.expectAnswer()()
	f, err := s.namedRun(r)
	if err != nil {
		return err
	}
	if f == nil || f.foreign {
		return refuse(http.StatusConflict, "another launcher on this state directory has the run; cancel it there")
	}
	f.cancel(errCanceled)
	return follow(w, r, f)
}

func (s *Server) plan(w http.ResponseWriter, r *http.Request) error {
	var request runner.Request
	if err := readBody(w, r, &request); err != nil {
		return err
	}
	run, err := s.runner.Prepare(s.character.current(), request)
	if err != nil {
		return err
	}
	plan, err := run.DryRun()
	if err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, plan)
	return nil
}
