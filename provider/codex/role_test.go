package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/providertest"
)

func TestExtraArgsCannotLoosenARole(t *testing.T) {
	t.Parallel()
	for args, refused := range map[string]string{
		"--add-dir /data": "--add-dir", "--trust": "--trust", "--dangerously-bypass-hook-trust": "hook-trust", "--enable=hooks": "features.hooks",
		"-c default_permissions=wide": "default_permissions", `-c projects."/w".trust_level=trusted`: "projects", "-cnotify=[]": "notify",
		"--output-schema s.json": "replySchema",
		"-c service_tier=fast --disable hooks -c features.hooks=false -c notify_later=1": "",
	} {
		settings := provider.Settings{ExtraArgs: strings.Fields(args)}
		if conflict := roleConflict(settings); conflict != nil {
			t.Errorf("%q is refused with no role: %v", args, conflict)
		}
		settings.ReadOnly, settings.ReplySchema = true, []byte("{}")
		conflict := roleConflict(settings)
		if (conflict == nil) != (refused == "") || conflict != nil && !strings.Contains(conflict.Message, refused) {
			t.Errorf("%q gives %v, want a refusal of %q", args, conflict, refused)
		}
	}
}

func TestASchemaThatCannotBeStrictGoesIntoThePrompt(t *testing.T) {
	t.Parallel()
	for schema, strict := range map[string]bool{
		`{"type":"object","properties":{"verdict":{"type":"string"}}}`:                            true,
		`{"type":"object","additionalProperties":{"type":"string","description":"each verdict"}}`: false,
	} {
		in := must(buildInput(provider.Request{Prompt: "Judge.", Settings: provider.Settings{ReplySchema: []byte(schema)}}))

		got := []bool{slices.Contains(in.args(), schemaFlag), strings.Contains(in.prompt, "verdict")}
		if diff := cmp.Diff([]bool{strict, !strict}, got); diff != "" {
			t.Errorf("%s as a flag, and in the prompt (-want +got):\n%s", schema, diff)
		}
	}
}

func TestAnImageThatCodexWouldDropFailsTheAttempt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	withComma := filepath.Join(dir, "a,b.png")
	must(0, os.WriteFile(withComma, nil, 0o600))
	for path, want := range map[string]string{filepath.Join(dir, "gone.png"): "gone.png", withComma: "comma"} {
		result := New().Run(t.Context(), provider.Request{
			Images: []provider.Image{{Path: path}}, Scratch: filepath.Join(dir, "c,d"), Environ: []string{"CODEX_HOME=" + dir, "CODEX_API_KEY=dummy"},
		})

		if providertest.Reason(result.Failure) != provider.Unavailable || !strings.Contains(result.Failure.Message, want) {
			t.Errorf("%s gives %v", path, result.Failure)
		}
	}
}

func TestWhatIsAppendedReplacesNothing(t *testing.T) {
	t.Parallel()
	for _, row := range []struct{ mode, own, replacing, adding string }{
		{"append", "Own.", "", "Own.\n\nMore."},
		{"replace", "Own.", "Own.\n\nMore.", ""},
		{"replace", "", "", "More."},
	} {
		request := provider.Request{Agent: provider.Agent{SystemPrompt: row.own}}
		request.Settings.SystemPromptMode, request.Settings.AppendSystemPrompt = row.mode, "More."

		built := must(buildProfile(request, nil))

		if diff := cmp.Diff([]string{row.replacing, row.adding}, []string{built.instructions, built.DeveloperInstructions}); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", row, diff)
		}
	}
}

func TestADenialNamesWhatAllowsIt(t *testing.T) {
	t.Parallel()
	const offline, outside = "fatal: Could not resolve host: example.com", "touch: cannot touch '/data/x': Read-only file system"
	for _, row := range []struct {
		sandbox      sandbox
		output, want string
	}{
		{workspaceSandbox, "Unable to create '/w/.git/index.lock': Read-only file system", "allowGitAndNetwork"},
		{workspaceSandbox, offline, "allowGitAndNetwork"},
		{workspaceSandbox, "Process exited with code 0\n" + offline, ""},
		{gitAndNetworkSandbox, offline, ""},
		{gitAndNetworkSandbox, outside, "--add-dir"},
		{readOnlySandbox, outside, "readOnly"},
		{noSandbox, outside, ""},
	} {
		denied, remedy := row.sandbox.denied(shellTool, row.output, true), row.sandbox.remedy(row.output)
		if denied != (row.want != "") || !strings.Contains(remedy, row.want) {
			t.Errorf("%+v: denied is %t, with the remedy %q", row, denied, remedy)
		}
	}
}

func TestReadOnlyWarnsOfTheServersThatCodexStartsByItself(t *testing.T) {
	t.Parallel()
	home, workdir := t.TempDir(), t.TempDir()
	own := "[mcp_servers]\nmail.command = 'm'\noff = {command = 'o', enabled = false}\n[projects.'" + workdir + "']\ntrust_level = 'trusted'"
	must(0, os.WriteFile(filepath.Join(home, configFile), []byte(own), 0o600))
	must(0, os.Mkdir(filepath.Join(workdir, ".codex"), 0o700))
	must(0, os.WriteFile(filepath.Join(workdir, ".codex", configFile), []byte("mcp_servers.unloaded.command = 'u'"), 0o600))
	for _, row := range []struct {
		settings provider.Settings
		warns    bool
	}{
		{provider.Settings{ReadOnly: true}, true},
		{provider.Settings{ReadOnly: true, ExtraArgs: []string{"-c", "mcp_servers.mail.enabled=false"}}, false},
		{provider.Settings{}, false},
	} {
		got := cli{}.Screen(provider.Request{Settings: row.settings, Workdir: workdir, Environ: []string{"CODEX_HOME=" + home, "CODEX_API_KEY=dummy"}}).Warnings

		if (len(got) > 0) != row.warns || row.warns && !strings.Contains(got[0], "settings (mail),") {
			t.Errorf("%+v: got %q", row.settings, got)
		}
	}
}
