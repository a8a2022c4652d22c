package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// version is stamped by the linker.
var version string

// releaseName is the stamped version, else the one that Go recorded.
func releaseName() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

func newVersionCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of the launcher, its price table and its formats",
		Example: "  launcher version --output json",
		Args:    noArgs,
	}
	output := addOutputFlag(cmd, "text", "json")
	cmd.RunE = func(*cobra.Command, []string) error {
		var prices pricing.Table // the built-in one
		platform := runtime.GOOS + "/" + runtime.GOARCH
		versions := map[string]any{
			"version": releaseName(), "pricingVersion": prices.Version(), "schemaVersion": usage.SchemaVersion,
			"stateFormat": state.Format, "go": runtime.Version(), "platform": platform,
		}
		return app.show(output.format, versions, fmt.Sprintf("launcher %s (prices %s, event schema %d, state format %d, %s, %s)\n",
			releaseName(), prices.Version(), usage.SchemaVersion, state.Format, runtime.Version(), platform))
	}
	return cmd
}
