package claude

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/provider"
)

// takeRole reads the settings that limit what the agent may do and say.
func (l *launch) takeRole() error {
	s := &l.Settings
	if s.ReadOnly {
		l.readsAnywhere, s.PermissionMode = s.PermissionMode == bypassPermissions, dontAsk
	}
	if len(s.ReplySchema) == 0 {
		return nil
	}
	if _, stated := flagValues(s.ExtraArgs)["--json-schema"]; stated {
		return &provider.SettingError{Key: "extraArgs", Problem: `--json-schema would replace "replySchema"; remove one of them`}
	}
	schema, err := replyschema.Parse(s.ReplySchema)
	if err != nil {
		return &provider.SettingError{Key: "replySchema", Problem: err.Error()}
	}
	// Interactive mode ignores --json-schema.
	if argument, ok := schema.ForClaudeCode(); ok && !l.interactive && len(argument) <= maxArgument {
		l.toolSchema = string(argument)
	} else {
		l.Prompt += "\n\n" + schema.Instructions()
	}
	return nil
}

// maxArgument is just under what Linux lets one argument hold.
const maxArgument = 127 << 10

// refusesRole is the obstacle if the hop would run with less than it was given.
func (l *launch) refusesRole() *provider.Failure {
	err := l.checkImages()
	if l.Settings.ReadOnly {
		err = cmp.Or(err, l.checkReadOnly(managedSettingsDir()))
	}
	if err != nil {
		return provider.Failf(provider.Unavailable, "%v", err)
	}
	return nil
}

func (l *launch) roleVariables() map[string]string {
	variables := map[string]string{}
	if l.Settings.ReadOnly {
		variables["GIT_OPTIONAL_LOCKS"] = "0" // else `git status` rewrites the index
	}
	if l.toolSchema != "" {
		variables["MAX_STRUCTURED_OUTPUT_RETRIES"] = strconv.Itoa(1 + l.sendBacks())
	}
	return variables
}

// systemPrompt is the personality and what is appended to it.
func (l *launch) systemPrompt() string {
	parts := []string{l.Agent.SystemPrompt, l.Settings.AppendSystemPrompt}
	if l.Settings.ReadOnly {
		parts = append(parts, readOnlyNote)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func (l *launch) writeSystemPrompt() error {
	prompt := l.systemPrompt()
	if l.Settings.ReadOnly {
		instructions, err := l.readInstructions()
		if err != nil {
			return err
		}
		prompt += instructions
		if err := l.writeSubagentContext(readOnlyNote + instructions); err != nil {
			return err
		}
	}
	return os.WriteFile(l.path(systemPromptFile), []byte(prompt), 0o600)
}

// systemPromptFlag replaces the CLI's prompt only with a personality. An agent's body has replaced it already, and is kept.
func (l *launch) systemPromptFlag() string {
	if l.Agent.SystemPrompt != "" && l.Settings.SystemPromptMode == "replace" && l.mainAgent() == "" {
		return "--system-prompt-file"
	}
	return "--append-system-prompt-file"
}

// mainAgent names the agent definition that the config gives the main loop, if any.
func (l *launch) mainAgent() string {
	if names := flagValues(l.Settings.ExtraArgs)["--agent"]; len(names) > 0 {
		return names[len(names)-1]
	}
	name, _ := l.Settings.CLISettings["agent"].(string)
	return name
}

// roleWarnings names what a role seems to hold, and does not.
func (l *launch) roleWarnings() (warnings []string) {
	if _, hasServers := flagValues(l.Settings.ExtraArgs)["--mcp-config"]; hasServers && l.Settings.ReadOnly {
		warnings = append(warnings, "readOnly does not cover the servers of --mcp-config, which can change whatever they reach; give it only those that read")
	}
	// Interactive mode keeps the body, and a read-only run loads no settings file.
	if l.interactive || l.Settings.ReadOnly || l.systemPromptFlag() != "--system-prompt-file" {
		return warnings
	}
	for _, file := range slices.Backward(l.ambient()) {
		if file.Agent != "" {
			return append(warnings, fmt.Sprintf(`the personality replaces the body of the agent %q that %s chooses; to keep both, set "systemPromptMode" to append`,
				file.Agent, file.path))
		}
	}
	return warnings
}

// whyDenied ends the sentence "the tool was denied", with the way to allow it.
func whyDenied(s provider.Settings, tool string) string {
	switch {
	case s.ReadOnly:
		return "as the run is read-only"
	case s.PermissionMode == bypassPermissions:
		return "by a deny rule, a hook or a check that no permission mode lifts"
	case s.PermissionMode == "plan":
		return "as the run only plans (to allow it, pass --permission-mode acceptEdits or bypassPermissions)"
	}
	return fmt.Sprintf("as nobody can approve it "+
		"(unless a rule denies it, allow it with --cli-arg=--allowedTools=%s or --permission-mode bypassPermissions)", tool)
}
