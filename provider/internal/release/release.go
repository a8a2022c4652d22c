// Package release tells which release of a CLI is installed, and whether it can run a model.
package release

import (
	"context"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

const timeout = 10 * time.Second

// Version asks the command, or the request's cache.
func Version(ctx context.Context, request provider.Request, command string, env []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return proc.Version(ctx, proc.Spec{Argv: []string{command}, Env: env, Marker: request.Marker}, request.Cache)
}

// TooOld is the obstacle, if that version of a vendor's CLI surely cannot run the request's model.
func TooOld(request provider.Request, vendor, cli, version string) *provider.Failure {
	if request.Prices == nil {
		return nil
	}
	model, known := request.Prices.Lookup(request.Settings.Model, time.Now())
	if !known || model.Vendor != vendor || !pricing.OlderVersion(version, model.OldestCLI) {
		return nil
	}
	return provider.Failf(provider.ModelUnavailable, "%s needs %s %s or later, and this is %s: upgrade it", model.ID, cli, model.OldestCLI, version)
}
