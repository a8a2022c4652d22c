package provider

import (
	"time"

	"rig.internal/launcher/usage"
)

// UsageReader is a Provider that can read usage from its CLI's own files,
// whoever ran the CLI. It starts nothing and writes nothing.
type UsageReader interface {
	// SessionDirs lists where the CLI keeps sessions in the request's environment. They need not exist.
	SessionDirs(Request) []string
	// IsSessionFile says whether a path is one to give to ReadUsage.
	IsSessionFile(path string) bool
	// ReadUsage reads a file, and any that belong to it.
	ReadUsage(path string) SessionUsage
}

// SessionUsage is what some files show of one session. Other files may show more of it, or the same again.
type SessionUsage struct {
	Session string // as in a Result
	Workdir string
	Calls   []SessionCall
	// Damaged names each file that could not be read in full, with the line or the cause.
	Damaged []string
}

// SessionCall is one response, or the usage that only a CLI's totals show, or just a doubt.
type SessionCall struct {
	// ID is the same in every copy, in whichever file or session. Of the copies, the earliest counts.
	ID    string
	At    time.Time
	Usage []usage.Call
	// Main says that it is a turn of the main loop, whose model is that of Usage[0].
	Main    bool
	Effort  string
	Billing usage.Billing      // empty if the files do not say
	Doubt   usage.InexactCause // empty if the files prove that nothing is missing around it
}
