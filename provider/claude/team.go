package claude

import (
	"strings"
	"time"

	"rig.internal/launcher/provider/internal/match"
)

// A teammate's task stays running when it has answered, ready for more. Only the debug log tells that from work.
const (
	teammate = "teammate" // the type of its task
	teamLog  = "[inProcessRunner] "
	// inProcess is the teammateMode in which the CLI runs teammates itself.
	inProcess = "in-process"
	// teamWait is how long a team must rest for its work to be over: its members fetch their messages only once a second.
	teamWait = 3 * time.Second
)

// teammates counts those that the last Stop left running.
func (c *conversation) teammates() (count int) {
	for _, task := range c.tasks {
		if task.Type == teammate {
			count++
		}
	}
	return count
}

// readTeammate reads a message that starts with NAME@TEAM.
func (d *debugLog) readTeammate(text string, stamp []byte) {
	name, rest, _ := strings.Cut(text, "@")
	switch _, news, _ := strings.Cut(rest, " "); {
	case match.HasAnyPrefix(news, "finished prompt", "work interrupted") && len(d.idleTeammates) < maxAgents:
		d.lastEnd, d.agentPending = parseTime(stamp), false
		d.idleTeammates[name] = d.lastEnd
	case match.HasAnyPrefix(news, "received", "processing prompt", "aborted", "idle timeout", "lifecycle aborted"):
		delete(d.idleTeammates, name)
	}
}

// endOf says when an agent last ended, if it has. A teammate's id is "a", its name, a dash and a number.
func (d *debugLog) endOf(agentID string) (agentEnd, bool) {
	if dash := strings.LastIndexByte(agentID, '-'); dash > 0 {
		if at, idle := d.idleTeammates[agentID[1:dash]]; idle {
			return agentEnd{at: at, completed: true}, true
		}
	}
	end, ended := d.agentEnds[agentID]
	return end, ended
}
