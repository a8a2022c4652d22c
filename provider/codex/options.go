package codex

import (
	"fmt"
	"slices"
	"strings"

	"rig.internal/launcher/provider"
)

// option is one flag of extraArgs under its long name, or a stray word, which has no name.
type option struct{ name, value string }

const configFlag = "--config"

var longNames = map[string]string{
	"-c": configFlag, "-m": "--model", "-p": "--profile", "-s": "--sandbox", "-C": "--cd",
	"-i": "--image", "-o": "--output-last-message", "-a": "--ask-for-approval", "-h": "--help", "-V": "--version",
}

// switches take no value. Any other flag is taken to, as a later Codex may add some.
var switches = []string{
	"--oss", "--strict-config", "--trust", "--ignore-user-config", "--ignore-rules", "--dangerously-bypass-hook-trust",
}

// parseOptions reads "--flag value", "--flag=value", "-f value" and "-fvalue".
func parseOptions(args []string) []option {
	var options []option
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if len(arg) < len("-c") || arg[0] != '-' || arg == "--" {
			options = append(options, option{value: arg})
			continue
		}
		name, value, attached := strings.Cut(arg, "=")
		if arg[1] != '-' {
			name, value, attached = arg[:2], strings.TrimPrefix(arg[2:], "="), len(arg) > len("-c")
		}
		if long, known := longNames[name]; known {
			name = long
		}
		if !attached && !slices.Contains(switches, name) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			i++
			value = args[i]
		}
		options = append(options, option{name, value})
	}
	return options
}

// configArgs is the part of extraArgs that every command of Codex takes.
func configArgs(extraArgs []string) (args []string) {
	for _, o := range parseOptions(extraArgs) {
		if o.name == configFlag {
			args = append(args, o.name, o.value)
		}
	}
	return args
}

// configKey is the key that a -c option sets.
func (o option) configKey() string {
	if o.name != configFlag {
		return ""
	}
	key, _, _ := strings.Cut(o.value, "=")
	return strings.TrimSpace(key)
}

func (o option) configValue() string {
	_, value, _ := strings.Cut(o.value, "=")
	return strings.Trim(value, `"' `)
}

func (o option) choosesProvider() bool { return o.name == "--oss" || o.configKey() == "model_provider" }

// ownedBy says what to do in place of a flag or -c key that the launcher owns.
func ownedBy(name string) (fix string) {
	switch name {
	case "--model", "model":
		return "set model"
	case "model_reasoning_effort":
		return "set effort"
	case "--sandbox", "--full-auto", "--yolo", "--ask-for-approval", "--approve-for-me", bypassFlag, "sandbox_mode", "approval_policy":
		return "set allowGitAndNetwork or dangerouslyBypassApprovalsAndSandbox"
	case "--search", "web_search":
		return "set search"
	case "--cd", "--worktree":
		return "set workDir"
	case "--profile", "profile":
		return "give its settings with -c, or in config.toml"
	case "developer_instructions", "model_instructions_file":
		return "use the character's prompt or --system-prompt-file"
	case "forced_login_method", "cli_auth_credentials_store":
		return "set authMode"
	case "--ephemeral", "--cloud", "--remote":
		return "remove it, as usage is read from the session's local files"
	case "--json", "--experimental-json", "--skip-git-repo-check", "--last", "--help", "--version":
		return "remove it"
	}
	return ""
}

func checkExtraArgs(args []string) error {
	for _, o := range parseOptions(args) {
		name, problem := o.name, ""
		if key := o.configKey(); key != "" {
			name = key
		}
		if fix := ownedBy(name); fix != "" {
			problem = fmt.Sprintf("the launcher owns %s; %s", name, fix)
		} else if name == "" {
			problem = fmt.Sprintf("Codex would take %q for a command or the prompt; give only flags, each with one value", o.value)
		}
		if problem != "" {
			return &provider.SettingError{Key: "extraArgs", Problem: problem}
		}
	}
	return nil
}
