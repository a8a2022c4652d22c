package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/provider"
)

func newLoginCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login HOP",
		Short: "Log a Codex hop in to ChatGPT by device code",
		Long: `Show an address and a code, and wait until someone has entered the code there.
HOP is a hop of the config, or a provider. A login that works is left alone, and
with --force it is replaced only once the new one has succeeded. Callers that
overlap share one code.`,
		Example: `  launcher login codex-cli
  kubectl exec deploy/agent -- launcher login codex-cli --force`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one hop, as in `launcher login codex-cli`")
			}
			return nil
		},
	}
	var configPath string
	addConfigFlag(cmd, &configPath)
	force := cmd.Flags().Bool("force", false, "replace a login that works")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		loaded, err := app.load(configPath)
		if err != nil {
			return err
		}
		login, err := loaded.FindLogin(args[0])
		if errors.Is(err, setup.ErrNoSuchHop) {
			return fmt.Errorf("%w; `launcher doctor` lists the hops", err)
		}
		if err != nil {
			return err
		}
		return app.login(untilSignal(), login, args[0], *force)
	}
	return cmd
}

func (a *app) login(ctx context.Context, login setup.Login, hop string, force bool) error {
	err := login.Run(ctx, force, func(code provider.DeviceCode) {
		_, _ = fmt.Fprintf(a.stdout, "Open %s\nand enter the code %s within 15 minutes.\n", code.URL, code.Code)
	})
	if errors.Is(err, setup.ErrNoLogin) {
		return err
	}
	if stop, aborted := errors.AsType[signalError](err); aborted {
		return exitError{code: exitSignal + int(stop.signal), err: errors.New("the login was aborted")}
	}
	switch {
	case errors.Is(err, provider.ErrLoggedIn):
		_, err = fmt.Fprintf(a.stdout, "%s is already logged in; --force replaces that login.\n", hop)
	case err == nil:
		_, err = fmt.Fprintf(a.stdout, "%s is logged in.\n", hop)
	}
	return failed(err)
}
