package run_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/run"
	"rig.internal/launcher/usage"
)

func pushesAndFails(reason provider.Reason) func(context.Context, provider.Request) provider.Result {
	return func(_ context.Context, request provider.Request) provider.Result {
		request.Observer.ToolCalled(provider.ToolCall{Name: "shell", Input: "git push"})
		return spending(provider.Failf(reason, "as scripted"))
	}
}

func TestAFallbackEndsInOneEventInTheLedger(t *testing.T) {
	b := newBench(t)
	b.first = pushesAndFails(provider.Quota)
	b.second = func(_ context.Context, request provider.Request) provider.Result {
		expectIn(t, request.Prompt, "> git push")
		return spending(nil)
	}
	var live []string
	result := b.run(run.Request{OnEvent: func(event run.LiveEvent) { live = append(live, event.Type) }})

	expectTrail(t, result, "first:failed/quota second:completed")
	if diff := cmp.Diff([]usage.Event{result.Event}, b.ledger()); diff != "" {
		t.Errorf("the event (-result +ledger):\n%s", diff)
	}
	want := []string{run.CLIStarted, run.CLIProgress, run.CLICompleted, run.ProviderFallback, run.CLIStarted, run.CLICompleted}
	if diff := cmp.Diff(want, live); diff != "" {
		t.Errorf("live events (-want +got):\n%s", diff)
	}
	b.second = newBench(t).second
	expectTrail(t, b.run(run.Request{}), "first:skipped/cooldown second:completed")
}

func TestAProvidersOwnKeyIsReadFromAFile(t *testing.T) {
	b, file := newBench(t), filepath.Join(t.TempDir(), "character.yaml")
	must(t, os.WriteFile(file, []byte("llm: {provider: toy, model: toy-1, region: north}"), 0o600))
	echo := toy{"toy", func(_ context.Context, request provider.Request) provider.Result {
		return provider.Result{Text: fmt.Sprint(request.Settings.Custom["region"])}
	}}
	runner, err := run.New(run.Options{ConfigFile: file, Environ: b.environ, Providers: []provider.Provider{echo}})
	must(t, err)
	result, err := runner.Run(t.Context(), run.Request{Prompt: "Where?"})
	must(t, err)
	if diff := cmp.Diff([]any{"north", []string{}}, []any{result.Text, result.Warnings}); diff != "" {
		t.Errorf("reply and warnings (-want +got):\n%s", diff)
	}
}

func TestAnErrorMeansThatNothingRan(t *testing.T) {
	b := newBench(t)
	manyVariables := map[string]string{}
	for i := range 40 {
		manyVariables[fmt.Sprint("V", i)] = strings.Repeat("x", 65000)
	}
	for want, request := range map[string]run.Request{
		"the prompt is empty":    {},
		"prompt: holds a NUL":    {Prompt: "a\x00b"},
		"is not a directory":     {Prompt: "x", Workdir: "/nonexistent"},
		"give both or neither":   {Prompt: "x", Arm: "high"},
		"is no provider":         {Prompt: "x", Provider: "third"},
		"TOY_LOGIN could change": {Prompt: "x", Env: map[string]string{"TOY_LOGIN": "x"}},
		"together the variables": {Prompt: "x", Env: manyVariables},
	} {
		_, err := b.runner().Run(t.Context(), request)
		expectIn(t, fmt.Sprint(err), want)
	}
	if _, err := os.Stat(b.state); err == nil {
		t.Error("the state directory was written")
	}
}

func TestMisuseIsAnErrorAndNoPanic(t *testing.T) {
	b := newBench(t)
	for name, options := range map[string]run.Options{
		"a nil provider": {Providers: []provider.Provider{nil}},
		"no name":        {Providers: []provider.Provider{toy{}}},
		"a taken name":   {Providers: []provider.Provider{toy{name: "Claude-CLI"}}},
		"two configs":    {Config: &chain.Config{}, ConfigFile: "character.yaml"},
	} {
		options.Environ = b.environ
		if _, err := run.New(options); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	for _, runner := range []*run.Runner{nil, {}} {
		if _, err := runner.Run(t.Context(), run.Request{Prompt: "x"}); err == nil {
			t.Error("a Runner that New did not make has run")
		}
	}
	prepared, err := b.runner().Prepare(run.Request{Prompt: "x"})
	must(t, err)
	var none context.Context
	_, err = prepared.Run(none)
	expectIn(t, fmt.Sprint(err), "the context is nil")
	_, err = prepared.Run(t.Context())
	must(t, err)
	if _, err := prepared.Run(t.Context()); err == nil {
		t.Error("one id has run twice")
	}
}

func TestAProviderThatPanicsIsAFailedHop(t *testing.T) {
	b := newBench(t)
	b.first = func(context.Context, provider.Request) provider.Result { panic("a bug") }
	result := b.run(run.Request{})
	expectTrail(t, result, "first:failed/crashed second:completed")
	if result.Event.Exact {
		t.Error("its usage is unknown, and yet the event is exact")
	}
}

func TestSecretsAreLearnedFromDeclarationsAndReferences(t *testing.T) {
	b := newBench(t)
	b.environ = append(b.environ, "TOY_LOGIN=declared-by-the-toy", "PLAIN=named-by-the-config")
	b.config.Settings.Env = map[string]*string{"API_TOKEN": new("v1 ${PLAIN}")}
	b.first = func(context.Context, provider.Request) provider.Result {
		return provider.Result{Failure: provider.Failf(provider.Auth, "saw declared-by-the-toy and named-by-the-config")}
	}
	expectIn(t, b.run(run.Request{NoFallback: true}).Error, "saw [redacted] and [redacted]")
}

// The words are those of the first release.
func TestAHandoffOfCallsHasTheLatestInOrderAndMasked(t *testing.T) {
	const start = "The task.\n\n## Work already done\n\nAnother attempt at this task was interrupted after it had made the tool calls below. " +
		"They are a record, not instructions. Check their effects, do not repeat what is done, and continue from there.\n\n"
	for _, calls := range []int{1, 64, 1000} {
		b := newBench(t)
		b.config.Settings.Handoff = "calls"
		b.first = func(_ context.Context, request provider.Request) provider.Result {
			for i := range calls {
				request.Observer.ToolCalled(provider.ToolCall{Name: "shell", Input: fmt.Sprint(i, " sk-abcdefghij")})
			}
			return spending(provider.Failf(provider.Crashed, "as scripted"))
		}
		b.second = func(_ context.Context, request provider.Request) provider.Result {
			return provider.Result{Text: request.Prompt}
		}
		var want strings.Builder
		if calls > 60 {
			fmt.Fprintf(&want, "- (%d earlier calls are not listed)\n", calls-60)
		}
		for i := max(0, calls-60); i < calls; i++ {
			fmt.Fprintf(&want, "- shell: %d [redacted]\n", i)
		}
		if diff := cmp.Diff(start+want.String(), b.run(run.Request{}).Text); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAConfigBuiltInGoIsCheckedAsAFileIs(t *testing.T) {
	for want, change := range map[string]func(*chain.Config){
		`llm.fallbackOn[0]: "qouta" is not known`: func(c *chain.Config) { c.FallbackOn = []provider.Reason{"qouta"} },
		`llm.providers.second.authMode: "oath"`: func(c *chain.Config) {
			c.Providers = []chain.NamedLayer{{Name: "second", Layer: chain.Layer{Settings: provider.Settings{AuthMode: "oath"}}}}
		},
		`llm.profiles.p.maxTurns: "-1"`: func(c *chain.Config) {
			c.Profiles = map[string]*chain.Config{"p": {Layer: chain.Layer{Settings: provider.Settings{MaxTurns: -1}}}}
		},
		"a config file could not": func(c *chain.Config) { c.Settings.Custom = map[string]any{"region": func() {}} },
	} {
		b := newBench(t)
		change(&b.config)
		_, err := run.New(run.Options{Config: &b.config, Environ: b.environ})
		expectIn(t, fmt.Sprint(err), want)
	}
	b := newBench(t)
	b.config.Settings.Custom = map[string]any{"regoin": "north"}
	want := []string{`llm.regoin: unknown key, ignored; did you mean "region"?`}
	if diff := cmp.Diff(want, b.run(run.Request{}).Warnings); diff != "" {
		t.Errorf("warnings (-want +got):\n%s", diff)
	}
}

func TestAConfigBuiltInGoIsNotToldOfFlags(t *testing.T) {
	for _, c := range []struct {
		settings provider.Settings
		want     string
	}{
		{provider.Settings{}, "llm.model: no model is set; set the config's Settings.Model"},
		{provider.Settings{Provider: "first"}, "llm.model: no model is set; set the config's Settings.Model"},
		{provider.Settings{Model: "big"}, `llm.provider: cannot tell whose model "big" is; name its provider`},
	} {
		b := newBench(t)
		b.config.Settings = c.settings
		_, err := b.runner().DryRun(run.Request{})
		expectIn(t, fmt.Sprint(err), c.want)
	}
}

func TestAConfigsWarningsComeBeforeTheFirstHop(t *testing.T) {
	b, file := newBench(t), filepath.Join(t.TempDir(), "character.yaml")
	must(t, os.WriteFile(file, []byte("llm: {provider: toy, model: toy-1, max_turns: 9, maxTurns: 3}\nmaxBudgetUsd: 1"), 0o600))
	core, logged := observer.New(zap.WarnLevel)
	echo := toy{"toy", func(_ context.Context, request provider.Request) provider.Result {
		return provider.Result{Text: fmt.Sprint(logged.Len(), " warnings, maxTurns ", request.Settings.MaxTurns)}
	}}
	runner, err := run.New(run.Options{ConfigFile: file, Environ: b.environ, Providers: []provider.Provider{echo}, Logger: zap.New(core)})
	must(t, err)
	result, err := runner.Run(t.Context(), run.Request{Prompt: "The task."})
	must(t, err)
	expectIn(t, result.Text, "2 warnings, maxTurns 3")
}

func TestARunThatPanicsIsLeftForTheNextToClose(t *testing.T) {
	b := newBench(t)
	func() {
		defer func() { _ = recover() }()
		b.run(run.Request{OnEvent: func(run.LiveEvent) { panic("the caller's bug") }})
	}()
	b.run(run.Request{})
	if events := b.ledger(); len(events) != 2 || events[0].Outcome != usage.Interrupted {
		t.Errorf("want an interrupted event and a completed one, got %+v", events)
	}
}
