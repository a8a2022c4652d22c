package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
)

func TestPromptFilesAsPeopleSaveThem(t *testing.T) {
	const replaced = ": bytes that are not UTF-8 were replaced, the first on this line; save the file as UTF-8"
	type outcome struct {
		Prompt   string
		Warnings []string
		Error    string
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	for saved, want := range map[string]outcome{
		"\ufeffFix blåbær.\r\n":           {Prompt: "Fix blåbær.\r\n"},
		"\xff\xfeF\x00i\x00x\x00":         {Prompt: "Fix"},
		"Fix blåbær\nin the log: caf\xe9": {Prompt: "Fix blåbær\nin the log: caf\ufffd", Warnings: []string{"~/task.txt:2" + replaced}},
		"Fix → 日本\xe8\xaa":                {Prompt: "Fix → 日本\ufffd", Warnings: []string{"~/task.txt:1" + replaced}},
		"\xf2\xe5\xf1\xf2":                {Prompt: "\ufffd\ufffd\ufffd\ufffd", Warnings: []string{"~/task.txt:1" + replaced}},
		"F\x00i\x00x\x00": {
			Error: "--prompt-file: ~/task.txt has a NUL byte on line 1, so it is binary, or UTF-16 with no byte order mark; save it as UTF-8",
		},
	} {
		if err := os.WriteFile(filepath.Join(home, "task.txt"), []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		flags := runFlags{promptFiles: []string{"~/task.txt"}}
		var prompts promptReader
		request, err := flags.read(nil, &prompts)
		got := outcome{Prompt: request.Prompt, Warnings: prompts.warnings}
		if err != nil {
			got.Error = err.Error()
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", saved, diff)
		}
	}
}

func TestPromptArgumentThatIsNotUTF8Warns(t *testing.T) {
	var flags runFlags
	var prompts promptReader
	request, err := flags.read([]string{"på caf\xe9"}, &prompts)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"på caf\ufffd", "the prompt argument has bytes that are not UTF-8, which were replaced; give it in UTF-8"}
	if diff := cmp.Diff(want, append([]string{request.Prompt}, prompts.warnings...)); diff != "" {
		t.Error(diff)
	}
}

func TestAFlagThatWouldHoldNothingIsRefused(t *testing.T) {
	for arg, want := range map[string]string{
		"--schema=": "give the path", `--schema={"type":"object"}`: "give the path",
		"--max-budget-usd=0.00000000001": "rounds to 0", "--read-only=no": "use true or false",
	} {
		var flags runFlags
		cmd := &cobra.Command{}
		flags.register(cmd)
		if err := cmd.ParseFlags([]string{arg}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}
