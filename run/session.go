package run

import (
	"cmp"
	"context"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/provider"
)

// recallSession returns the record of the session to resume, and takes the run
// back to that session's workdir unless the request names another.
func (p *Prepared) recallSession() journal.Session {
	if p.request.Resume == "" {
		return journal.Session{}
	}
	record, _, err := p.machine.Journal.Session(p.request.Resume).Get()
	switch {
	case err != nil:
		p.warnings = append(p.warnings, "the session's own model, effort, profile and workdir are unknown, so the config's apply: "+err.Error())
	case p.request.Workdir != "" || record.Workdir == "":
	case setup.IsDir(record.Workdir):
		p.request.Workdir = record.Workdir
	default:
		p.warnings = append(p.warnings, "the session's workdir, "+record.Workdir+", is gone, so this run has the default one")
	}
	return record
}

// findSession says which hops have the session to resume in their files. Its
// family is the record's, else that of such a hop, else the first hop's.
func (p *Prepared) findSession(record journal.Session) (session chain.Session, holders []string) {
	session = chain.Session{ID: p.request.Resume, Family: record.Family, Lost: record.Rejected, Account: record.Account}
	if session.ID == "" {
		return session, nil
	}
	for _, hop := range p.chain.Plan.Hops {
		if (session.Family == "" || session.Family == hop.Family()) && p.holdsSession(hop, session.ID) {
			session.Family, holders = hop.Family(), append(holders, hop.Name)
		}
	}
	session.Family = cmp.Or(session.Family, p.chain.Plan.Hops[0].Family())
	return session, holders
}

func (p *Prepared) holdsSession(hop chain.Hop, id string) bool {
	keeper, keeps := hop.Provider.(provider.SessionKeeper)
	return keeps && keeper.HasSession(p.chain.Request(hop, chain.Opening{}), id)
}

// takeSessions waits until a hop can start without mixing its usage with
// another run's, live or dead. resume is the session that it continues, if any.
func (x *execution) takeSessions(ctx context.Context, hop chain.Hop, resume string) *provider.Failure {
	if _, keepsSessions := hop.Provider.(provider.SessionKeeper); !keepsSessions && resume == "" {
		return nil
	}
	if resume != "" {
		if failure := x.locks.take(ctx, "session "+resume); failure != nil {
			return failure
		}
	}
	x.machine.Journal.Recover(ctx, journal.Recovery{Only: func(dead *journal.State) bool {
		return dead.IsOnSession(resume) || dead.IsOnUnnamedSession(hop.Settings.Provider)
	}})
	return provider.Interruption(ctx)
}

// noteNewSession records a session that this run has begun.
func (x *execution) noteNewSession(ctx context.Context, hop chain.Hop, id string) {
	_ = x.locks.take(ctx, "session "+id) // nobody else knows the id yet
	record := journal.Session{Family: hop.Family(), Account: hop.Account, Overrides: x.chain.Plan.Overrides}
	if x.request.Workdir != "" {
		record.Workdir = x.chain.Base.Workdir
	}
	x.faults.write(x.machine.Journal.Session(id).Put(record))
}

// noteResume keeps a resumed session's record from expiring. A session that the
// hop has and yet cannot resume is marked, so that no run tries it again on that account.
func (x *execution) noteResume(hop chain.Hop, id string, failure *provider.Failure) {
	stored := x.machine.Journal.Session(id)
	record, known, err := stored.Get()
	record.Rejected = failure != nil && failure.Reason == provider.SessionLost && x.holdsSession(hop, id)
	if err == nil && (known || record.Rejected) {
		record.Family, record.Account = hop.Family(), hop.Account
		x.faults.write(stored.Put(record))
	}
}
