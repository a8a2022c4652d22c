package faults

import (
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestAMissingBadOrDeadFleetStoreIsNamedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	const password = "dummy-Valkey-password-7"
	w := harness.NewOnFake(t)
	said := func(p *harness.Process, parts ...string) {
		t.Helper()
		all := p.Stdout() + p.Stderr()
		if harness.AssertContains(t, all, parts...); strings.Contains(all, password) {
			t.Errorf("the password is shown: %s", p)
		}
	}
	said(w.Launcher("usage", "--fleet").Exits(2), "LAUNCHER_FLEET_URL")

	bad := "redis://:" + password + "/x@valkey"
	w.Env["LAUNCHER_FLEET_URL"] = bad
	said(w.Run("Work.").Exits(2), "LAUNCHER_FLEET_URL is not a URL")
	values := w.Write("values.yaml", "character:\n  name: dev\n  llm: {provider: claude-cli, model: claude-opus-5-5}\n"+
		"extraEnv:\n  - {name: LAUNCHER_FLEET_URL, value: '"+bad+"'}\n")
	said(w.Launcher("check", values).Exits(1), "values.yaml:5", "LAUNCHER_FLEET_URL is not a URL")

	address := harness.FreeAddress(t)
	w.Env["LAUNCHER_FLEET_URL"] = "redis://:" + password + "@" + address
	run := w.Run("Work.").Exits(0)
	harness.AssertWarns(t, run.Result(), "fleet's store", address)
	said(run)
	said(w.Launcher("usage", "--fleet").Exits(1), address)
	said(w.Launcher("doctor").Exits(0), "warn  fleet", address)
}
