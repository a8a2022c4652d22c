package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/prometheus/procfs"

	"rig.internal/launcher/test/harness"
)

// describeMachine says what the figures depend on.
func describeMachine(t harness.T) string {
	proc, err := procfs.NewDefaultFS()
	must(t, err)
	load, err := proc.LoadAvg()
	must(t, err)
	node, err := exec.Command("node", "-p", "process.versions.node").Output()
	must(t, err)
	return fmt.Sprintf("Linux on %d cores of %s, with a load of %.1f at the start. Go %s, Node %s, Agent SDK %s, Codex SDK %s, Claude Code %s, Codex %s.",
		runtime.NumCPU(), processor(t), load.Load1,
		strings.TrimPrefix(runtime.Version(), "go"), strings.TrimSpace(string(node)),
		sdkVersion(t, "@anthropic-ai/claude-agent-sdk"), sdkVersion(t, "@openai/codex-sdk"),
		harness.Claude.Version(t), harness.Codex.Version(t))
}

func processor(t harness.T) string {
	info, err := os.ReadFile("/proc/cpuinfo")
	must(t, err)
	for line := range strings.Lines(string(info)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(name)
		}
	}
	return runtime.GOARCH
}

func sdkVersion(t harness.T, name string) string {
	data, err := os.ReadFile(filepath.Join(harness.Root(t), "test/bench/node_modules", name, "package.json"))
	must(t, err)
	var manifest struct{ Version string }
	must(t, json.Unmarshal(data, &manifest))
	return manifest.Version
}
