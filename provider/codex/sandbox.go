package codex

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/cache"
	"rig.internal/launcher/provider/internal/match"
)

// sandbox is what Codex's commands may do.
type sandbox int

const (
	noSandbox sandbox = iota
	gitAndNetworkSandbox
	workspaceSandbox
	readOnlySandbox
)

func sandboxOf(settings provider.Settings) sandbox {
	switch {
	case settings.ReadOnly:
		return readOnlySandbox
	case settings.BypassSandbox:
		return noSandbox
	case settings.AllowGitAndNetwork:
		return gitAndNetworkSandbox
	}
	return workspaceSandbox
}

// sandboxMaxAge is how long a probe that passed stands for later ones.
const sandboxMaxAge = time.Hour

// checkSandbox finds a sandbox that cannot start. Codex would run no command
// there, and still report success. Only a pass is cached, so a fix shows at once.
func (h host) checkSandbox(ctx context.Context, request provider.Request, path string) *provider.Failure {
	mode, otherwise := "workspace-write", "or set dangerouslyBypassApprovalsAndSandbox if the container is sandbox enough"
	if request.Settings.ReadOnly {
		mode, otherwise = "read-only", "as readOnly depends on it"
	}
	argv := []string{path, "sandbox", "-c", fmt.Sprintf("sandbox_mode=%q", mode)}
	for _, o := range parseOptions(request.Settings.ExtraArgs) {
		if o.name == "--enable" || o.name == "--disable" || strings.HasPrefix(o.configKey(), "features.") {
			argv = append(argv, o.name, o.value)
		}
	}
	argv = append(argv, "--", "/bin/sh", "-c", "true")

	passed := cache.Entry{Dir: request.Cache, Name: "codex-v1-sandbox-" + cache.Digest(argv...), MaxAge: sandboxMaxAge}
	conditions := h.sandboxConditions(path)
	if passed.Load() == conditions {
		return nil
	}
	exit, err := probe(ctx, proc.Spec{Argv: argv, Env: h.env.List(), Dir: request.Workdir, Marker: request.Marker})
	if cause := sandboxFault(exit); cause != "" {
		return provider.Failf(provider.Unavailable, "Codex's sandbox cannot start here (%s); allow user namespaces, %s",
			plaintext.Masker(request.Mask).Line(cause, maxQuoted), otherwise)
	}
	if err == nil && exit.Code == 0 && !exit.Stopped {
		passed.Store(conditions)
	}
	return nil
}

// sandboxFault returns bubblewrap's complaint, if it is about the container's privileges.
func sandboxFault(exit proc.Exit) string {
	for line := range strings.Lines(exit.Stderr) {
		if exit.Code != 0 && strings.Contains(line, "bwrap:") &&
			match.ContainsAny(line, "namespace", "uid map", "loopback", "Failed to make / slave", "pivot_root") {
			return line
		}
	}
	return ""
}

// sandboxConditions sums up what the sandbox depends on. A cache may outlive a
// pod, and the next may have another kernel or security context.
func (h host) sandboxConditions(path string) string {
	facts := []string{h.env.Get("PATH"), fmt.Sprint(os.Geteuid())}
	for _, file := range []string{path, filepath.Join(h.home, configFile)} {
		if info, err := os.Stat(file); err == nil {
			facts = append(facts, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
		}
	}
	for _, namespace := range []string{"user", "mnt"} {
		id, _ := os.Readlink("/proc/self/ns/" + namespace)
		facts = append(facts, id)
	}
	for _, file := range []string{
		"self/attr/current", "sys/kernel/hostname", "sys/kernel/random/boot_id", "sys/user/max_user_namespaces",
		"sys/kernel/unprivileged_userns_clone", "sys/kernel/apparmor_restrict_unprivileged_userns",
	} {
		value, _ := os.ReadFile("/proc/" + file)
		facts = append(facts, string(value))
	}
	status, _ := os.ReadFile("/proc/self/status")
	for line := range strings.Lines(string(status)) {
		if match.ContainsAny(line, "Seccomp", "NoNewPrivs", "CapEff", "CapBnd") {
			facts = append(facts, line)
		}
	}
	return cache.Digest(facts...)
}
