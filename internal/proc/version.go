package proc

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const (
	versionTimeout = 20 * time.Second
	// A version manager's shim stays the same when the CLI behind it changes.
	versionLifetime = time.Hour
	versionFormat   = "v1"
)

// Version returns the version number, such as "2.1.358", that a CLI prints.
// If Argv is only the command, --version is added. The answer is kept in
// cacheDir, unless that is empty, until the binary changes or an hour passes.
func Version(ctx context.Context, spec Spec, cacheDir string) (string, error) {
	if len(spec.Argv) == 1 {
		spec.Argv = []string{spec.Argv[0], "--version"}
	}
	file := versionFile(spec, cacheDir)
	if version := cachedVersion(file); version != "" {
		return version, nil
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	stdout, exit, err := Output(ctx, spec)
	if err != nil {
		return "", err
	}
	command := strings.Join(spec.Argv, " ")
	if exit.Code != 0 || exit.Stopped {
		return "", fmt.Errorf("%s: %s: %s", command, exit, exit.Stderr)
	}
	version := findVersion(string(stdout))
	if version == "" {
		return "", fmt.Errorf("%s printed no version number", command)
	}
	if file != "" && os.MkdirAll(cacheDir, 0o700) == nil {
		_ = renameio.WriteFile(file, []byte(version+"\n"), 0o600) // only a cache
	}
	return version, nil
}

func versionFile(spec Spec, cacheDir string) string {
	if cacheDir == "" || len(spec.Argv) == 0 {
		return ""
	}
	path, err := LookPath(spec.Argv[0], spec.Env)
	if err != nil {
		return ""
	}
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %d", path, spec.Argv[1:], info.Size(), info.ModTime().UnixNano()))
	return filepath.Join(cacheDir, fmt.Sprintf("version-%s-%x", versionFormat, key[:12]))
}

func cachedVersion(file string) string {
	if info, err := os.Stat(file); err != nil || time.Since(info.ModTime()) > versionLifetime {
		return ""
	}
	text, _ := os.ReadFile(file)
	return findVersion(string(text))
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
