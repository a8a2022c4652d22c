package codex

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
)

const bypassFlag = "--dangerously-bypass-approvals-and-sandbox"

// command is one `codex exec`: its argv, its input, and the profile that holds what argv must not.
type command struct {
	argv    []string
	input   input
	profile profile
}

func binary(request provider.Request) string { return cmp.Or(request.Settings.Command, "codex") }

// buildCommand repeats every flag on a resume, where Codex would otherwise go
// back to its default model, effort and sandbox.
func buildCommand(request provider.Request, host host) (command, error) {
	settings := request.Settings
	if err := checkExtraArgs(settings.ExtraArgs); err != nil {
		return command{}, err
	}
	if strings.HasPrefix(settings.Model, "-") {
		return command{}, &provider.SettingError{Key: "model", Problem: fmt.Sprintf("%q is a flag, not a model's id", settings.Model)}
	}
	profile, err := buildProfile(request, host.env)
	if err != nil {
		return command{}, err
	}
	input, err := buildInput(request)
	if err != nil {
		return command{}, err
	}
	askForLog(host.env, logFilter)

	// extraArgs go first, so that one of the launcher's flags ends any list of values.
	argv := append([]string{binary(request), "exec"}, settings.ExtraArgs...)
	argv = append(argv, input.args()...)
	argv = append(argv, "--json", "--skip-git-repo-check", "-C", request.Workdir, "--model", settings.Model)
	if settings.Effort != "" {
		argv = append(argv, "-c", fmt.Sprintf("model_reasoning_effort=%q", settings.Effort))
	}
	search := "disabled"
	if settings.Search {
		search = "live"
	}
	argv = append(argv, "-c", fmt.Sprintf("web_search=%q", search))
	argv = append(argv, backgroundOff(settings.ExtraArgs, host.config)...)
	argv = append(argv, sandboxArgs(request)...)
	argv = append(argv, host.pastToolFilter(request)...)
	if profile.name != "" {
		argv = append(argv, "-p", profile.name)
	}
	if request.Resume != "" {
		argv = append(argv, "resume", request.Resume)
	}
	return command{argv: append(argv, "-"), input: input, profile: profile}, nil
}

func sandboxArgs(request provider.Request) []string {
	kind := sandboxOf(request.Settings)
	if kind == noSandbox {
		return []string{bypassFlag}
	}
	if kind == readOnlySandbox {
		return readOnlyArgs
	}
	args := []string{"--sandbox", "workspace-write", "-c", `approval_policy="never"`}
	if kind == gitAndNetworkSandbox {
		args = append(args, "-c", "sandbox_workspace_write.network_access=true")
		for _, dir := range gitDirs(request.Workdir) {
			args = append(args, "--add-dir", dir)
		}
	}
	return args
}

// gitDirs returns where a commit in workdir writes. For a linked worktree or a
// submodule, that is outside the checkout.
func gitDirs(workdir string) []string {
	for dir := workdir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dotGit := filepath.Join(dir, ".git")
		if isGitDir(dotGit) {
			return []string{dotGit}
		}
		if own := gitPointer(dotGit, "gitdir:"); own != "" {
			if common := gitPointer(filepath.Join(own, "commondir"), ""); common != "" {
				return []string{own, common}
			}
			return []string{own}
		}
	}
	return []string{filepath.Join(workdir, ".git")} // the agent may yet clone or init
}

// gitPointer returns the git directory that a file names, if it is one.
func gitPointer(file, prefix string) string {
	data, err := intake.ReadFile(file)
	target, found := strings.CutPrefix(string(data), prefix)
	if err != nil || !found {
		return ""
	}
	if target = strings.TrimSpace(target); !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	if !isGitDir(target) {
		return ""
	}
	return target
}

func isGitDir(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "HEAD"))
	return err == nil
}
