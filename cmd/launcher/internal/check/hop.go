package check

import (
	"cmp"
	"errors"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// retirementNotice is how long before a model's retirement it is reported.
const retirementNotice = 30 * 24 * time.Hour

// hopCheck judges one hop of one plan.
type hopCheck struct {
	*survey
	agent   *Agent
	pod     pod
	profile string
	hop     chain.Hop
	traits  provider.Traits
	first   bool
}

func (c hopCheck) report(code string, severity Severity, line int, message string) {
	c.add(Finding{code, severity, c.agent.File, line, message}, c.profile)
}

func (c hopCheck) keyLine(key string) int { return c.agent.lineOf(c.hop.Sources[key]) }
func (c hopCheck) hopLine() int           { return cmp.Or(c.hop.Line, c.keyLine("provider")) }

func (c hopCheck) run() {
	hop := c.hop
	if hop.Implicit {
		c.report(codeImplicitHop, Warning, c.hopLine(),
			maskf("hop %s is in the chain only as a key of providers; list it in fallbackProviders, or remove it", hop.Name))
	}
	if hop.Skip != nil {
		code := codeCrossVendorModel
		if hop.Settings.Model == "" {
			code = codeInvalid
		}
		c.report(code, Error, c.hopLine(), maskf("hop %s is always skipped: %s", hop.Name, hop.Skip.Message))
		return
	}
	invocation, err := hop.Provider.Describe(c.podRequest())
	if err != nil {
		c.refuse(err)
		return
	}
	if invocation.Obstacle != nil {
		c.report(codeInvalid, Error, c.hopLine(), maskf("hop %s is always skipped: %s", hop.Name, invocation.Obstacle.Message))
		return
	}
	if warning := setup.OutsideReadOnly(hop, c.agent.character.Agent); warning != "" {
		c.report(codeOutsideReadOnly, Warning, c.keyLine("readOnly"), warning)
	}
	billing := c.checkCredential(len(invocation.Argv) > 0)
	billing = cmp.Or(hop.Settings.Billing, billing)
	c.checkModel(billing)
	if hop.Settings.QuotaReserve > 0 && hop.Sources["quotaReserve"].Kind == "hop" && (billing == usage.Metered || billing == usage.SelfHosted) {
		c.report(codeIdleReserve, Warning, c.keyLine("quotaReserve"),
			maskf("hop %s is %s, so it has no quota window to reserve; remove its quotaReserve, or use dailyBudgetUsd", hop.Name, string(billing)))
	}
}

func (c hopCheck) refuse(err error) {
	refusal := &chain.ConfigError{Line: c.hopLine(), Field: "hop " + c.hop.Name, Problem: err.Error()}
	if setting, ok := errors.AsType[*provider.SettingError](err); ok {
		if source := c.hop.Sources[setting.Key]; source.Line > 0 {
			refusal = &chain.ConfigError{Line: source.Line, Field: source.Field, Problem: setting.Problem}
		}
	}
	c.addError(c.agent.File, c.agent.line, refusal, c.profile)
}

func (c hopCheck) checkModel(billing usage.Billing) {
	settings := c.hop.Settings
	id := usage.ModelID(settings.Model)
	model, _ := c.Catalog.Prices.Lookup(id, c.On)
	if settings.Effort != c.hop.RequestedEffort {
		fix := "remove the effort, or give it only to the hops that take one"
		if settings.Effort != "" {
			fix = "set the hop's effort to " + settings.Effort
		}
		c.report(codeEffortCapped, Warning, c.keyLine("effort"), maskf("hop %s runs with effort %s, as %s has no %s there; ",
			c.hop.Name, cmp.Or(settings.Effort, "unset"), id, c.hop.RequestedEffort)+fix)
	}
	if billing == usage.SelfHosted {
		return
	}
	// A moving alias is priced as the model that answers.
	if !model.Priced && !pricing.IsMovingAlias(id) {
		c.report(codeUnpricedModel, Warning, c.keyLine("model"),
			maskf("%s has no price, so its runs would show no cost; mend the id, add a row with LAUNCHER_PRICING_FILE, or set billing to self-hosted", id))
	}
	c.checkRetirement(model, billing)
}

func (c hopCheck) checkRetirement(model pricing.Model, billing usage.Billing) {
	date := model.Retirement(billing == usage.Subscription)
	if date.IsZero() || date.Sub(c.On) > retirementNotice {
		return
	}
	forWhom, fix := "", "move to a newer model"
	if !date.Equal(model.Retirement(false)) {
		forWhom = " for subscription logins"
		if c.traits.Reads("authMode") {
			fix += ", or set authMode to api-key"
		}
	}
	verb := "retires"
	if !c.On.Before(date) {
		verb = "was retired"
	}
	c.report(codeRetiredModel, Warning, c.keyLine("model"), model.ID+" "+verb+forWhom+" on "+date.Format(time.DateOnly)+"; "+fix)
}
