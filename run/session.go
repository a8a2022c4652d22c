package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/provider"
)

// findLatestSession turns a request to continue into one to resume.
func (p *Prepared) findLatestSession(config *setup.Setup) error {
	if p.request.Resume != "" {
		return errors.New("there is both --continue and --resume; give one of them")
	}
	workdir, err := config.Workdir(p.request.Workdir)
	if err != nil {
		return err
	}
	id, found, err := p.machine.Journal.LatestSession(workdir).Get()
	if !found {
		return cmp.Or(err, fmt.Errorf("--continue: no run has had a session in %s in the last 30 days; leave the flag out, or pass --resume SESSION", workdir))
	}
	p.request.Resume, p.request.Workdir = id, workdir
	return nil
}

// recallSession returns the record of the session to resume, and takes the run
// back to that session's workdir unless the request names another.
func (p *Prepared) recallSession() journal.Session {
	if p.request.Resume == "" {
		return journal.Session{}
	}
	record, _, err := p.machine.Journal.Session(p.request.Resume).Get()
	// A caller may go on naming a session that an escalation has left.
	for begun := 0; record.SuccessorRound > begun && p.request.Round >= record.SuccessorRound; {
		p.request.Resume, begun = record.Successor, record.SuccessorRound
		record, _, err = p.machine.Journal.Session(p.request.Resume).Get()
	}
	switch {
	case err != nil:
		p.warnings = append(p.warnings, "what the session began with, its limits included, is unknown, so only the config and this run's flags apply: "+err.Error())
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
	record := journal.Session{Family: hop.Family(), Account: hop.Account, Overrides: x.chain.Plan.Overrides, Kept: x.toKeep(), Round: x.request.Round}
	record.Assignment = x.chain.Plan.Assignment
	if x.request.Workdir != "" {
		record.Workdir = x.chain.Base.Workdir
	}
	x.faults.write(x.machine.Journal.Session(id).Put(record))
	x.faults.write(x.machine.Journal.LatestSession(x.chain.Base.Workdir).Put(id))
	x.join(hop, id)
	if left := x.job.Resume; x.job.Clean {
		x.updateSession(journal.Member{ID: left.ID, Family: left.Family}, func(record *journal.Session) {
			record.Successor, record.SuccessorRound = id, x.chain.Plan.CleanFromRound
		})
	}
}

// noteResume keeps a resumed session's record from expiring. A session that the
// hop has and yet cannot resume is marked, so that no run tries it again on that account.
func (x *execution) noteResume(hop chain.Hop, id string, failure *provider.Failure) {
	stored := x.machine.Journal.Session(id)
	record, known, err := stored.Get()
	isLost := failure != nil && failure.Reason == provider.SessionLost
	if !isLost {
		x.faults.write(x.machine.Journal.LatestSession(x.chain.Base.Workdir).Put(id))
	}
	record.Rejected = isLost && x.holdsSession(hop, id)
	if err == nil && (known || record.Rejected) {
		record.Family, record.Account = hop.Family(), hop.Account
		x.faults.write(stored.Put(record))
	}
}
