package harness

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// CLI is a pinned copy of a vendor's CLI, named by its npm package in tools/.
type CLI string

// The pinned CLIs.
const (
	Claude      CLI = "@anthropic-ai/claude-code" // the image's, and a world's default
	ClaudeFleet CLI = "claude-code-fleet"         // the oldest that is supported
	Codex       CLI = "@openai/codex"
)

// Claudes lists both Claude versions.
func Claudes() []CLI { return []CLI{Claude, ClaudeFleet} }

// String is a short name, fit for a subtest.
func (c CLI) String() string { return strings.Replace(filepath.Base(string(c)), "-code", "", 1) }

// Version is the copy's version, such as "2.1.358".
func (c CLI) Version(t T) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(c.dir(t), "package.json"))
	if err != nil {
		t.Fatalf("%s is not installed; run `make tools`: %v", c, err)
	}
	var manifest struct{ Version string }
	check(t, json.Unmarshal(data, &manifest))
	return manifest.Version
}

// Path is the copy's executable. For Claude it is the platform package's own
// file, which is there whether or not npm ran the install script.
func (c CLI) Path(t T) string {
	t.Helper()
	dir := c.dir(t)
	candidates := []string{filepath.Join(dir, "bin", "codex.js")}
	if c != Codex {
		candidates = nil
		native := "@anthropic-ai/claude-code-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
		for _, modules := range []string{filepath.Join(dir, "node_modules"), modulesDir(t)} { // in Node's own order
			candidates = append(candidates, filepath.Join(modules, native, "claude"), filepath.Join(modules, native+"-musl", "claude"))
		}
	}
	for _, path := range candidates {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not installed in %s; run `make tools`", c, dir)
	return ""
}

func (c CLI) dir(t T) string { return filepath.Join(modulesDir(t), string(c)) }

func modulesDir(t T) string { return filepath.Join(toolsDir(t), "node_modules") }

// SDKFile is the path of a file in the vendors' pinned SDKs, such as "openai/package.json".
func SDKFile(t T, name string) string {
	return filepath.Join(toolsDir(t), "sdks", "node_modules", name)
}

// toolsDir holds the pinned packages; `make compat` sets TEST_TOOLS to try other versions.
func toolsDir(t T) string {
	return cmp.Or(os.Getenv("TEST_TOOLS"), filepath.Join(Root(t), "tools"))
}
