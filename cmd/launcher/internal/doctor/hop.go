package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Hop is one hop as it stands on this machine.
type Hop struct {
	chain.Summary

	Ready   bool            `json:"ready"`
	Reason  provider.Reason `json:"reason"`  // why a run would skip it
	Problem string          `json:"problem"` // the cause, and the fix
	RetryAt *time.Time      `json:"retryAt"` // when a cooldown, a reserve or a daily budget ends

	Binary     string                 `json:"binary"`
	CLIVersion string                 `json:"cliVersion"`
	Credential string                 `json:"credential"` // its name or place, never its value
	Account    string                 `json:"account"`    // empty if the credential does not tell
	Billing    usage.Billing          `json:"billing"`
	Quota      []provider.QuotaWindow `json:"quota"`
	Route      string                 `json:"route"` // host and port, unless the vendor's own
	// UnsetEnv names the launcher's variables that the hop is not given.
	UnsetEnv []string `json:"unsetEnv"`

	Warnings []string `json:"warnings"`
	Notes    []string `json:"notes"`
}

func describeHop(resolved *setup.Chain, status setup.HopStatus) Hop {
	settings, found := status.Hop.Settings, status.Readiness
	hop := Hop{
		Summary: status.Hop.Summary(), Ready: found.Obstacle == nil,
		Binary: found.Binary, CLIVersion: found.CLIVersion, Credential: found.Credential,
		Billing: cmp.Or(settings.Billing, found.Billing, usage.UnknownBilling), Quota: status.Quota.Readings,
		Route: found.Route,
	}
	invocation, _ := resolved.Describe(status.Hop, chain.Opening{}) // Validate has reported any error
	hop.UnsetEnv = append([]string{}, invocation.UnsetEnv...)
	if obstacle := found.Obstacle; obstacle != nil {
		hop.Reason, hop.Problem = obstacle.Reason, obstacle.Message
		if !obstacle.ResetAt.IsZero() {
			hop.RetryAt = &obstacle.ResetAt
		}
	}
	if !found.AccountIsLocal {
		hop.Account = found.Account
	}
	hop.Warnings = append(surprises(status), found.Warnings...)
	for _, warning := range resolved.Plan.HopWarnings(status.Hop, hop.Billing, time.Now()) {
		hop.Warnings = append(hop.Warnings, strings.TrimPrefix(warning, hop.Name+": "))
	}
	hop.Notes = append([]string{}, slices.Concat(found.Notes, versionNotes(status.Hop.Provider.Traits().TestedVersions, found.CLIVersion))...)
	return hop
}

// surprises are what a hop's defaults do that an operator may not expect.
func surprises(status setup.HopStatus) []string {
	settings, traits, found := status.Hop.Settings, status.Hop.Provider.Traits(), status.Readiness
	warnings := []string{}
	if traits.Reads("authMode") && settings.AuthMode == provider.AuthAuto && found.Billing == usage.Metered && settings.Billing == "" {
		warnings = append(warnings, fmt.Sprintf(
			"no subscription is used, so every token is billed to %s; set authMode to api-key if that is meant, or to subscription to rule it out",
			found.Credential))
	}
	if found.AccountIsLocal && found.Billing == usage.Subscription {
		warnings = append(warnings, "its login does not say whose it is, so its runs name no account and share no quota with other machines; set the hop's account")
	}
	return append(warnings, found.Cautions...)
}

func versionNotes(tested []string, version string) []string {
	if len(tested) == 0 {
		return nil
	}
	switch oldest, newest := tested[0], tested[len(tested)-1]; {
	case pricing.OlderVersion(newest, version):
		return []string{fmt.Sprintf("%s is newer than %s, the newest tested; it is used as it is, and `make compat` tests it", version, newest)}
	case pricing.OlderVersion(version, oldest):
		return []string{fmt.Sprintf("%s is older than %s, the oldest tested; it is used as it is, but upgrade it", version, oldest)}
	}
	return nil
}
