package chain

import (
	"fmt"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

// Config is a character's "llm" block, or a profile that overlays it. In
// one that is built in Go, every field that is not zero takes effect.
type Config struct {
	File string // for errors; empty when there is none
	// Layer holds the hop settings. Its Lines also has the keys below.
	Layer

	FallbackProviders []string
	Providers         []NamedLayer // in the order that they join the chain
	FallbackOn        []provider.Reason
	OnPartialWork     string // "continue" or "stop"
	DeadlineMs        int64
	MaxBudgetUSD      pricing.USD
	Labels            map[string]string

	Profiles   map[string]*Config // not within a profile
	Escalation []Escalation       // nor this
	Experiment *Experiment        // nor this
}

// Layer is the settings that one place in a config states.
type Layer struct {
	Settings provider.Settings
	// Lines maps keys to their lines in the file. To state a zero value in Go,
	// such as a maxRetries of 0, list its key here.
	Lines map[string]int
}

// NamedLayer is one entry of "providers".
type NamedLayer struct {
	Name string
	Line int
	Layer
}

// Escalation picks a profile from a round on.
type Escalation struct {
	FromRound int
	Profile   string
	// Fresh says that a resume which reaches this step starts a new session, without the history.
	Fresh bool
	Line  int
}

// Source is where a value came from.
type Source struct {
	// Kind is "flag", "env", "profile", "session", "hop", "llm" or "default".
	Kind string
	// Field is the config path, flag or variable, such as "llm.providers.a.model".
	Field string
	Line  int // in the config file, or 0
}

// ConfigError is a config or an override that cannot be run.
type ConfigError struct {
	File    string
	Line    int
	Field   string
	Problem string // what is wrong, and the fix
	// CrossVendor marks a first hop that would get another vendor's model.
	CrossVendor bool
}

func (e *ConfigError) Error() string {
	message := e.Problem
	if e.Field != "" {
		message = e.Field + ": " + message
	}
	switch {
	case e.File == "":
		return message
	case e.Line == 0:
		return e.File + ": " + message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, message)
}
