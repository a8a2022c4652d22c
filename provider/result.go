package provider

import (
	"crypto/sha256"
	"encoding/hex"

	"rig.internal/launcher/usage"
)

// Result is what one attempt did.
type Result struct {
	Failure *Failure // nil when it completed
	Text    string   // the agent's final reply; never words before a tool call, or an API's error

	// Session is the id to resume, or empty if there is none that works.
	Session    string
	CLIVersion string
	Model      string // as applied; empty if the CLI never said
	Effort     string // as applied; empty if none was sent, or it is unknown
	// Billing is what the attempt has shown; if empty, its Readiness stands.
	Billing usage.Billing

	Turns int // model calls of the main loop
	// ToolCalls counts those of sub-agents too. From Recover, it shows whether
	// tools ran that the launcher died too soon to hear of.
	ToolCalls int
	// SentBack counts the replies that the provider itself returned to the model
	// for missing the replySchema. The chain sends back only as many as are left.
	SentBack int
	// Calls is all of this attempt's usage and none of an earlier one's.
	Calls []usage.Call
	// Inexact says that Calls may be short of what was served, and
	// InexactCauses says why. Setting either is enough.
	Inexact       bool
	InexactCauses []usage.InexactCause

	Warnings []string
}

// Invocation is what a dry-run shows of an attempt.
type Invocation struct {
	Argv     []string          // empty for an API
	Env      map[string]string // set on top of Request.Environ
	UnsetEnv []string          // withheld from it
	Details  map[string]string // other facts, such as an API's address
	// Obstacle is set if the settings alone rule the hop out, on any machine.
	Obstacle *Failure
}

// Readiness is what can be told about a hop without running it.
type Readiness struct {
	// Obstacle is set only when the hop surely cannot work.
	Obstacle *Failure
	// Doubt is a failure that an earlier attempt met and the next is likely to.
	// A status shows it, but a run still tries the hop.
	Doubt *Failure

	Binary     string
	CLIVersion string
	// Credential names what would be spent, such as a variable or a file.
	Credential string
	Billing    usage.Billing
	// Account is the same for hops that share a quota, and survives a token
	// refresh; see AccountID.
	Account string
	// AccountIsLocal says that Account stands for a place, such as a file or a
	// keyring, where another machine may have another login.
	AccountIsLocal bool
	// Route is the host and port that requests go to, unless that is the vendor's own.
	Route string

	// Warnings matter to every run. Cautions and Notes matter only to someone
	// checking the set-up: a caution is a default that may surprise them.
	Warnings []string
	Cautions []string
	Notes    []string
}

// AccountID turns an account's id, or a secret that stands for it, into a name
// that is safe to store.
func AccountID(vendor, identity string) string {
	sum := sha256.Sum256([]byte(vendor + "\x00" + identity))
	return vendor + "-" + hex.EncodeToString(sum[:8])
}
