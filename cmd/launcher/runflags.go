package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/internal/text/savedtext"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/run"
)

// runFlags are the flags of run.
type runFlags struct {
	request run.Request
	config  string
	dryRun  bool
	output  *outputFlag
	labels  []string

	promptFile, freshPromptFile, systemPromptFile string
	stdinTakenBy                                  string
	warnings                                      []string
}

func (f *runFlags) register(cmd *cobra.Command) {
	flags, q := cmd.Flags(), &f.request
	flags.SortFlags = false
	addConfigFlag(cmd, &f.config)
	flags.StringVar(&f.promptFile, "prompt-file", "", "read the prompt from `FILE` (- is standard input)")
	flags.StringVar(&f.systemPromptFile, "system-prompt-file", "", "use `FILE` in place of the character's system prompt")
	flags.StringVar(&q.Workdir, "workdir", "", "work in `DIR` (default the character's workDir, else the present one)")

	flags.StringVar(&q.Provider, "provider", "", "try this `HOP` or provider first, even if it is cooling down")
	flags.StringVarP(&q.Model, "model", "m", "", "the `MODEL` of the first hop, and of the hops that had the same one")
	flags.StringVarP(&q.Effort, "effort", "e", "", "the `EFFORT` of every hop, such as low, medium, high, xhigh or max")
	flags.StringVar(&q.Profile, "profile", "", "lay llm.profiles.`NAME` over the config")
	flags.Var((*decimal)(&q.Round), "round", "pick the profile that llm.escalation gives for round `N`")
	flags.StringArrayVar(&q.CLIArgs, "cli-arg", nil, "pass one more `ARG` to the first hop's CLI (repeatable)")
	flags.BoolVar(&q.NoFallback, "no-fallback", false, "try only the first hop")
	flags.BoolVar(&q.Wait, "wait", false, "rather than exit 75, sleep until a hop is back")

	flags.StringVar(&q.Resume, "resume", "", "continue this `SESSION`")
	flags.StringVar(&f.freshPromptFile, "fresh-prompt-file", "", "with --resume: the prompt `FILE` for a hop that must start anew")
	flags.StringVar(&q.Task, "task", "", "name the work by `KEY`; if its last run did not complete, continue it")

	flags.StringVar(&q.RunID, "run-id", "", "the event's run `ID` (default its eventId)")
	flags.StringVar(&q.Repo, "repo", "", "the event's `OWNER/REPO` (default $CONDUCTOR_REPO)")
	flags.Var((*decimal)(&q.IssueNumber), "issue", "the event's issue `NUMBER` (default $CONDUCTOR_ISSUE_NUMBER)")
	flags.StringVar(&q.Category, "category", "", "the event's `CATEGORY` (default work with a repo and an issue, else idle)")
	flags.StringArrayVar(&f.labels, "label", nil, "add `KEY=VALUE` to the event's runLabels (repeatable)")

	flags.BoolVar(&f.dryRun, "dry-run", false, "print each hop's argv and an estimate; start nothing, write nothing")
	f.output = addOutputFlag(cmd, "text", "json", "jsonl")
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("effort", cobra.FixedCompletions(pricing.Efforts(), cobra.ShellCompDirectiveNoFileComp))
}

// decimal is a whole number in base 10: an int flag would read 042 as 34.
type decimal int

func (d *decimal) String() string { return strconv.Itoa(int(*d)) }

func (*decimal) Type() string { return "int" }

func (d *decimal) Set(text string) error {
	number, err := strconv.Atoi(strings.TrimPrefix(text, "#"))
	if err != nil {
		return errors.New("use a whole number")
	}
	*d = decimal(number)
	return nil
}

// read returns the request, with its labels parsed and its files read.
func (f *runFlags) read(args []string, stdin *os.File) (run.Request, error) {
	q := f.request
	q.RunLabels = map[string]string{}
	for _, label := range f.labels {
		key, value, found := strings.Cut(label, "=")
		if !found {
			return q, fmt.Errorf("--label %.60q has no value; write KEY=VALUE", label)
		}
		q.RunLabels[key] = value
	}

	var err error
	if q.Prompt, err = f.prompt(args, stdin); err != nil {
		return q, err
	}
	if f.freshPromptFile != "" {
		if q.FreshPrompt, err = f.readPrompt("--fresh-prompt-file", f.freshPromptFile, stdin); err != nil {
			return q, err
		}
		if strings.TrimSpace(q.FreshPrompt) == "" {
			return q, fmt.Errorf("--fresh-prompt-file: %s is empty; put the whole task in it", f.freshPromptFile)
		}
	}
	if f.systemPromptFile != "" {
		q.SystemPrompt = new(string)
		*q.SystemPrompt, err = f.readPrompt("--system-prompt-file", f.systemPromptFile, stdin)
	}
	return q, err
}

func (f *runFlags) prompt(args []string, stdin *os.File) (string, error) {
	switch {
	case len(args) > 0 && f.promptFile != "":
		return "", errors.New("there is both a prompt argument and --prompt-file; give one of them")
	case len(args) > 0 && args[0] != "-":
		if !utf8.ValidString(args[0]) {
			f.warnings = append(f.warnings, "the prompt argument has bytes that are not UTF-8, which were replaced; give it in UTF-8")
		}
		return strings.ToValidUTF8(args[0], string(utf8.RuneError)), nil
	case f.promptFile != "":
		return f.readPrompt("--prompt-file", f.promptFile, stdin)
	case f.dryRun:
		return "", nil
	case len(args) == 0 && term.IsTerminal(int(stdin.Fd())):
		return "", errors.New("there is no prompt; give it as an argument, with --prompt-file, or on standard input")
	}
	return f.readPrompt("the prompt", "-", stdin)
}

// readPrompt reads a file, or stdin for "-". UTF-8 text is kept to the byte,
// but for a byte order mark. name is what an error calls the prompt.
func (f *runFlags) readPrompt(name, path string, stdin *os.File) (string, error) {
	var data []byte
	var err error
	switch {
	case path != "-":
		data, err = savedtext.ReadFile(config.ExpandHome(path, os.Getenv("HOME")), setup.MaxPromptBytes)
	case f.stdinTakenBy != "":
		return "", fmt.Errorf("%s: %s already reads standard input; name a file", name, f.stdinTakenBy)
	default:
		f.stdinTakenBy, path = name, "standard input"
		data, err = io.ReadAll(io.LimitReader(stdin, setup.MaxPromptBytes+1))
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", name, err)
	case len(data) > setup.MaxPromptBytes:
		return "", fmt.Errorf("%s: over the limit of %d MiB; put the bulk in a file for the agent to read", name, setup.MaxPromptBytes>>20)
	}
	text, notUTF8 := savedtext.Decode(data)
	if before, _, hasNUL := strings.Cut(text, "\x00"); hasNUL {
		return "", fmt.Errorf("%s: %s has a NUL byte on line %d, so it is binary, or UTF-16 with no byte order mark; save it as UTF-8",
			name, path, 1+strings.Count(before, "\n"))
	}
	if notUTF8 != nil {
		f.warnings = append(f.warnings, notUTF8.In(path))
	}
	return text, nil
}
