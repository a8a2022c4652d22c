package chain

import (
	"slices"
	"strings"

	"rig.internal/launcher/provider"
)

// Session is a session that a run is asked to resume.
type Session struct {
	ID     string
	Family string // of the providers that own it
	Lost   bool   // it is gone, or its API rejects it
	// Account narrows Lost to one account. Empty means the whole family.
	Account string
}

// isLostTo says whether a hop is known to be unable to resume the session. One
// whose account is not yet known may be on the account that lost it.
func (s Session) isLostTo(hop Hop) bool {
	return s.Lost && (s.Account == "" || hop.Account == "" || s.Account == hop.Account)
}

// miss is a session that a hop could not resume. That holds for the hop's
// account and home, and says nothing of any other.
type miss struct{ session, account, home string }

func (j Job) hasMissed(hop Hop, session string) bool {
	return slices.Contains(j.misses, miss{session, hop.Account, hop.home()})
}

// afterMiss returns the job once a hop has found a session unusable. The work
// keeps a thread that was begun on another account or in another home.
func (j Job) afterMiss(hop Hop, session string) Job {
	j.misses = append(slices.Clip(j.misses), miss{session, hop.Account, hop.home()})
	thread := j.Work.Threads[hop.Family()]
	isOwn := thread.Account == "" || thread.Account == hop.Account && thread.Home == hop.home()
	if thread.Session == session && isOwn {
		j.Work = j.Work.without(hop.Family())
	}
	return j
}

// resumesOn says whether a hop can take up the session that the job names.
func (j Job) resumesOn(hop Hop) bool {
	switch {
	case j.Resume.ID == "", j.Clean, j.Resume.Family != hop.Family(), !hop.keepsSessions():
		return false
	case len(j.Holders) > 0 && !slices.Contains(j.Holders, hop.Name):
		return false
	}
	return !j.Resume.isLostTo(hop) && !j.hasMissed(hop, j.Resume.ID)
}

func (h Hop) keepsSessions() bool {
	_, keeps := h.Provider.(provider.SessionKeeper)
	return keeps
}

// home is equal for hops of a family that keep their sessions in one place.
func (h Hop) home() string {
	parts := []string{h.Settings.Command} // a wrapper may choose a home of its own
	for _, name := range append([]string{"HOME"}, h.traits().HomeVariables...) {
		if value := h.Settings.Env[name]; value != nil {
			parts = append(parts, name+"="+*value)
		}
	}
	return strings.Join(parts, " ")
}
