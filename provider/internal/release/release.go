// Package release tells which release of a CLI is installed, and whether it can run a model.
package release

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/cache"
)

const (
	timeout = 10 * time.Second
	// versionMaxAge is short because a version manager's shim stays the same when the CLI behind it changes.
	versionMaxAge = time.Hour
	maxStderr     = 1000
)

// Version returns the version number, such as "2.1.358", that a command prints
// for --version. It is cached until the binary changes.
func Version(ctx context.Context, request provider.Request, command string, env []string) (string, error) {
	path, err := proc.LookPath(command, env)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	key := cache.Digest(path, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
	cached := cache.Entry{Dir: request.Cache, Name: "version-v2-" + key, MaxAge: versionMaxAge}
	if version := findVersion(cached.Load()); version != "" {
		return version, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stdout, exit, err := proc.Output(ctx, proc.Spec{Argv: []string{command, "--version"}, Env: env, Marker: request.Marker})
	version := findVersion(string(stdout))
	switch {
	case err != nil:
		return "", err
	case exit.Code != 0 || exit.Stopped:
		return "", fmt.Errorf("%s --version: %s: %s", command, exit, plaintext.Masker(request.Mask).Ending(exit.Stderr, maxStderr))
	case version == "":
		return "", fmt.Errorf("%s --version printed no version number", command)
	}
	cached.Store(version)
	return version, nil
}

// findVersion returns the first word that starts with digits, a dot and a digit.
func findVersion(text string) string {
	const digits, longest = "0123456789", 64
	for word := range strings.FieldsSeq(text) {
		word = strings.TrimPrefix(strings.Trim(word, "(),"), "v")
		major, rest, _ := strings.Cut(word, ".")
		if major != "" && strings.Trim(major, digits) == "" && strings.IndexAny(rest, digits) == 0 && len(word) <= longest {
			return word
		}
	}
	return ""
}

// TooOld is the obstacle, if that version of a vendor's CLI surely cannot run the request's model.
func TooOld(request provider.Request, vendor, cli, version string) *provider.Failure {
	model, known := request.Prices.Lookup(request.Settings.Model, time.Now())
	if !known || model.Vendor != vendor || !pricing.OlderVersion(version, model.OldestCLI) {
		return nil
	}
	return provider.Failf(provider.ModelUnavailable, "%s needs %s %s or later, and this is %s: upgrade it", model.ID, cli, model.OldestCLI, version)
}
