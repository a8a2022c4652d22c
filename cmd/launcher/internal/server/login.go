package server

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/provider"
)

var errLoginAborted = errors.New("the login was aborted")

// login is one device login, shared by everyone who asks while it lasts.
type login struct {
	abort context.CancelCauseFunc
	shown chan struct{} // closed once code is set
	code  provider.DeviceCode
	done  chan struct{} // closed once err is set
	err   error
}

// loginState is what /v1/providers tells of a hop's latest login.
type loginState struct {
	inProgress bool
	failure    error
}

func (l *login) state() loginState {
	select {
	case <-l.done:
		if errors.Is(l.err, provider.ErrLoggedIn) {
			return loginState{}
		}
		return loginState{failure: l.err}
	default:
		return loginState{inProgress: true}
	}
}

// stop aborts a login, waits for its end, and says whether it was in progress.
func (l *login) stop(cause error) bool {
	inProgress := l.state().inProgress
	l.abort(cause)
	<-l.done
	return inProgress
}

// logins holds each hop's latest login.
type logins struct {
	mu     sync.Mutex
	byHop  map[string]*login
	closed bool
}

func newLogins() *logins { return &logins{byHop: map[string]*login{}} }

// join returns the hop's login in progress, or starts one with logIn.
func (all *logins) join(hop string, logIn func(context.Context, func(provider.DeviceCode)) error) (*login, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		return nil, explain(errShutdown)
	}
	if l := all.byHop[hop]; l != nil && l.state().inProgress {
		return l, nil
	}
	ctx, abort := context.WithCancelCause(context.Background())
	l := &login{abort: abort, shown: make(chan struct{}), done: make(chan struct{})}
	all.byHop[hop] = l
	go func() {
		defer close(l.done)
		defer abort(nil)
		l.err = logIn(ctx, func(code provider.DeviceCode) {
			l.code = code
			close(l.shown)
		})
		if l.err != nil && ctx.Err() != nil {
			l.err = context.Cause(ctx)
		}
	}()
	return l, nil
}

func (all *logins) find(hop string) *login {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byHop[hop]
}

func (all *logins) states() map[string]loginState {
	all.mu.Lock()
	defer all.mu.Unlock()
	states := map[string]loginState{}
	for hop, l := range all.byHop {
		states[hop] = l.state()
	}
	return states
}

// close aborts every login, and refuses new ones.
func (all *logins) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.closed = true
	for _, l := range all.byHop {
		l.stop(errShutdown)
	}
}

// namedLogin returns that of the hop or provider in a request's path.
func (s *Server) namedLogin(r *http.Request) (setup.Login, error) {
	named, err := s.config.current().FindLogin(r.PathValue("hop"))
	if errors.Is(err, setup.ErrNoSuchHop) {
		return named, refuse(http.StatusNotFound, "%v; GET /v1/providers lists the hops", err)
	}
	return named, err
}

func (s *Server) startLogin(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Replace bool `json:"replace"`
	}
	release, err := s.readBody(w, r, &request)
	if err != nil {
		return err
	}
	release()
	named, err := s.namedLogin(r)
	if err != nil {
		return err
	}
	hop := named.Hop.Name
	l, err := s.logins.join(hop, func(ctx context.Context, show func(provider.DeviceCode)) error {
		err := named.Run(ctx, request.Replace, show)
		s.log.Info("a device login has ended", zap.String("hop", hop), zap.Error(err))
		return err
	})
	if err != nil {
		return err
	}
	select {
	case <-l.shown:
		writeJSON(w, http.StatusOK, map[string]string{"status": statusAuthInProgress, "url": l.code.URL, "code": l.code.Code})
	case <-l.done:
		return answerEndedLogin(w, l.err)
	case <-r.Context().Done():
	}
	return nil
}

func answerEndedLogin(w http.ResponseWriter, err error) error {
	switch {
	case err == nil, errors.Is(err, provider.ErrLoggedIn):
		writeJSON(w, http.StatusOK, map[string]string{"status": statusAuthenticated})
		return nil
	case errors.Is(err, setup.ErrNoLogin):
		return err
	case errors.Is(err, errShutdown):
		return explain(err)
	}
	return refuse(http.StatusBadGateway, "%v", err)
}

func (s *Server) abortLogin(w http.ResponseWriter, r *http.Request) error {
	named, err := s.namedLogin(r)
	if err != nil {
		return err
	}
	l := s.logins.find(named.Hop.Name)
	writeJSON(w, http.StatusOK, map[string]bool{"aborted": l != nil && l.stop(errLoginAborted)})
	return nil
}
