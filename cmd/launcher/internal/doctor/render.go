package doctor

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/usage"
)

// Text is the report for a terminal.
func (r *Report) Text() string {
	var p page
	p.heading(len(r.Warnings) == 0, "warn", "config", cmp.Or(r.Config, "none"))
	p.facts("profile", r.Profile)
	p.facts("warning", r.Warnings...)
	ready := 0
	for _, hop := range r.Hops {
		p.hop(hop)
		if hop.Ready {
			ready++
		}
	}
	p.heading(r.Workdir.OK, "FAIL", "workdir", r.Workdir.Path)
	p.facts("problem", r.Workdir.Problem)

	p.heading(r.State.OK && r.State.DeadRuns == 0, "warn", "state", r.State.Path)
	p.facts("problem", r.State.Problem)
	if r.State.DeadRuns > 0 {
		p.facts("warning", fmt.Sprintf("runs whose launcher died: %d; `launcher flush` closes them", r.State.DeadRuns))
	}

	p.heading(r.Conductor.OK && len(r.Conductor.Warnings) == 0, "warn", "conductor", cmp.Or(r.Conductor.URL, "none; events go only to the ledger and the log"))
	p.facts("problem", r.Conductor.Problem)
	p.facts("warning", r.Conductor.Warnings...)
	if r.Fleet != nil {
		p.heading(r.Fleet.OK, "warn", "fleet", r.Fleet.URL)
		p.facts("problem", r.Fleet.Problem)
	}

	fmt.Fprintf(&p, "\nHops that can run: %d of %d\n", ready, len(r.Hops))
	return p.String()
}

type page struct{ strings.Builder }

func (p *page) heading(ok bool, otherwise, name, detail string) {
	if ok {
		otherwise = "ok"
	}
	fmt.Fprintf(p, "%-5s %-12s  %s\n", otherwise, name, plaintext.Printable(detail))
}

// facts writes a line for each text that is not empty.
func (p *page) facts(label string, texts ...string) {
	for _, text := range texts {
		if text = strings.Join(strings.Fields(text), " "); text != "" {
			fmt.Fprintf(p, "        %-10s  %s\n", label, plaintext.Printable(text))
		}
	}
}

func (p *page) hop(hop Hop) {
	what := cmp.Or(hop.Model, "no model chosen")
	if hop.Provider != hop.Name {
		what += " on " + hop.Provider
	}
	if hop.Effort != "" {
		what += ", effort " + hop.Effort
	}
	if hop.Ready {
		p.heading(len(hop.Warnings) == 0, "warn", hop.Name, what)
	} else {
		p.heading(false, "FAIL", hop.Name, what)
		p.facts("problem", string(hop.Reason)+": "+hop.Problem)
	}
	p.facts("binary", hop.Binary+" "+hop.CLIVersion)
	p.facts("credential", hop.Credential)
	if hop.Ready || hop.Credential != "" {
		p.facts("billing", billingText(hop.Billing))
	}
	if hop.Ready || hop.Credential != "" || hop.Route != "" {
		p.facts("route", cmp.Or(hop.Route, "the vendor's own"))
	}
	p.facts("not given", strings.Join(hop.UnsetEnv, ", "))
	p.facts("account", hop.Account)
	for _, window := range hop.Quota {
		text := window.Describe(time.Now())
		if !window.ResetsAt.IsZero() {
			text += ", and resets at " + window.ResetsAt.UTC().Format(time.RFC3339)
		}
		p.facts("quota", text)
	}
	p.facts("warning", hop.Warnings...)
	p.facts("note", hop.Notes...)
}

func billingText(billing usage.Billing) string {
	switch billing {
	case usage.Subscription:
		return "subscription: runs use up its quota"
	case usage.Metered:
		return "metered: every token is billed"
	case usage.SelfHosted:
		return "self-hosted: tokens have no price"
	}
	return "unknown; the hop's billing key can state it"
}
