package run

import (
	"context"
	"slices"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/provider"
)

// maxLineage bounds the sessions that a brief reads. The first, which has the task, always stays.
const maxLineage = 8

// sessionReader visits the steps of one session.
type sessionReader func(context.Context, func(provider.Step)) error

// findLineage lists the sessions that hold the resumed one's work, and whose files can be read.
func (p *Prepared) findLineage(record journal.Session) {
	if p.job.Resume.ID == "" {
		return
	}
	members := record.Lineage
	if !slices.ContainsFunc(members, func(member journal.Member) bool { return member.ID == p.job.Resume.ID }) {
		members = append(members, journal.Member{ID: p.job.Resume.ID, Family: record.Family, Account: record.Account})
	}
	p.readers = map[string]sessionReader{}
	for _, member := range members {
		hop, found := p.findReader(member)
		if !found {
			continue
		}
		reader, _ := hop.Provider.(provider.SessionReader)
		p.readers[member.ID] = func(ctx context.Context, visit func(provider.Step)) error {
			return reader.ReadSession(ctx, p.chain.Request(hop, chain.Opening{}), member.ID, visit)
		}
		session := chain.Session{ID: member.ID, Family: hop.Family(), Account: member.Account}
		if member.ID == p.job.Resume.ID {
			p.job.Resume.Family = hop.Family()
		} else if own, _, err := p.machine.Journal.Session(member.ID).Get(); err == nil {
			session.Lost = own.Rejected
		}
		p.job.Lineage = append(p.job.Lineage, session)
	}
	if p.readers[p.job.Resume.ID] == nil && len(p.job.Lineage) > 0 {
		p.warnings = append(p.warnings, "the files of session "+p.job.Resume.ID+" are not here, so a brief would tell only of the sessions before it")
	}

	if record.Round < p.chain.Plan.CleanFromRound {
		if p.job.Clean = len(p.job.Lineage) > 0 || p.job.FreshPrompt != ""; !p.job.Clean {
			p.warnings = append(p.warnings, "the escalation cannot start clean, as the session's files are not here to show its task; pass --fresh-prompt-file")
		}
	}
}

// findReader returns a hop whose files hold a session: one of the plan's, or else a provider as it comes.
func (p *Prepared) findReader(member journal.Member) (hop chain.Hop, found bool) {
	hops := slices.Clone(p.chain.Plan.Hops)
	for _, other := range p.machine.Catalog.Providers {
		hops = append(hops, chain.Hop{Provider: other})
	}
	for _, hop := range hops {
		_, reads := hop.Provider.(provider.SessionReader)
		if reads && (member.Family == "" || member.Family == hop.Family()) && p.holdsSession(hop, member.ID) {
			return hop, true
		}
	}
	return chain.Hop{}, false
}

// join makes a session the latest of the run's lineage, and tells each of the others.
func (x *execution) join(hop chain.Hop, id string) {
	if x.lineage == nil && !x.job.Clean {
		for _, session := range x.job.Lineage {
			x.lineage = append(x.lineage, journal.Member{ID: session.ID, Family: session.Family, Account: session.Account})
		}
	}
	if x.lineage == nil { // a task's session may have a lineage that this run did not resume
		record, _, _ := x.machine.Journal.Session(id).Get()
		x.lineage = record.Lineage
	}
	if last := len(x.lineage) - 1; last >= 0 && x.lineage[last].ID == id {
		return
	}
	x.lineage = slices.DeleteFunc(x.lineage, func(member journal.Member) bool { return member.ID == id })
	x.lineage = append(x.lineage, journal.Member{ID: id, Family: hop.Family(), Account: hop.Account})
	if len(x.lineage) > maxLineage {
		x.lineage = slices.Delete(x.lineage, 1, 2)
	}
	if len(x.lineage) == 1 {
		return
	}
	for _, member := range x.lineage {
		x.updateSession(member, func(record *journal.Session) { record.Lineage = x.lineage })
	}
}

// updateSession changes a session's record, which one that a person began does not yet have.
func (x *execution) updateSession(member journal.Member, change func(*journal.Session)) {
	stored := x.machine.Journal.Session(member.ID)
	record, known, err := stored.Get()
	if !known {
		record.Family = member.Family
	}
	if err == nil {
		change(&record)
		err = stored.Put(record)
	}
	x.faults.write(err)
}
