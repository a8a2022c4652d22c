package runner

import (
	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/provider"
)

// sessionRecord is what the state directory knows of a session.
type sessionRecord struct {
	Family    string          `json:"family"`
	Overrides chain.Overrides `json:"overrides"`
	Workdir   string          `json:"workdir,omitzero"` // if its first run named one
	// Rejected says that its API refuses its history, so that no resume can work.
	Rejected bool `json:"rejected,omitzero"`
}

func (r *Runner) session(id string) state.Document[sessionRecord] {
	return state.Document[sessionRecord]{Dir: r.State, Kind: state.Sessions, Key: id}
}

// task holds the work of a task whose last run did not complete.
func (r *Runner) task(key string) state.Document[chain.Work] {
	return state.Document[chain.Work]{Dir: r.State, Kind: state.Tasks, Key: key}
}

// keepWorkdir takes a resume back to the directory that its session was given,
// unless the request names another.
func (run *Run) keepWorkdir(record sessionRecord) {
	switch {
	case run.request.Workdir != "" || record.Workdir == "":
	case isDir(record.Workdir):
		run.request.Workdir = record.Workdir
	default:
		run.warnings = append(run.warnings, "the session's workdir, "+record.Workdir+", is gone, so this run has the default one")
	}
}

// newSession is the record of a session that this run begins.
func (run *Run) newSession(hop chain.Hop) sessionRecord {
	record := sessionRecord{Family: hop.Provider.Traits().Family, Overrides: run.Plan.Overrides}
	if run.request.Workdir != "" {
		record.Workdir = run.base.Workdir
	}
	return record
}

// findSession says who owns the session to resume: the state directory knows,
// else the CLIs' own files do, else the first hop may try.
func (run *Run) findSession(record sessionRecord) chain.Session {
	session := chain.Session{ID: run.request.Resume, Family: record.Family, Lost: record.Rejected}
	if session.ID == "" || session.Family != "" {
		return session
	}
	session.Family = run.Plan.Hops[0].Provider.Traits().Family
	for _, hop := range run.Plan.Hops {
		if run.hasSession(hop, session.ID) {
			session.Family = hop.Provider.Traits().Family
			break
		}
	}
	return session
}

func (run *Run) hasSession(hop chain.Hop, id string) bool {
	keeper, keeps := hop.Provider.(provider.SessionKeeper)
	return keeps && keeper.HasSession(run.requestFor(hop, chain.Opening{}), id)
}
