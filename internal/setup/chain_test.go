package setup

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/zap"

	"rig.internal/launcher/chain"
)

func loadBare(t *testing.T, environ ...string) *Setup {
	t.Helper()
	machine, err := NewMachine(append(environ, "HOME="+t.TempDir()), zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	return machine.bareSetup()
}

func TestAMisspeltModelWarnsWhereverItIsGiven(t *testing.T) {
	const misspelt = ": claude-opus-5.5 is passed on as written, but its vendor spells it differently; write claude-opus-5-5"
	flagged, err := loadBare(t).Resolve(Choices{Choices: chain.Choices{Flags: chain.Overrides{Model: "claude-opus-5.5"}}})
	if err != nil {
		t.Fatal(err)
	}
	inherited := func(config string) *Chain { return resolve(t, t.TempDir(), config, "LAUNCHER_MODEL=claude-opus-5.5") }
	for name, c := range map[string]struct {
		chain *Chain
		want  []string
	}{
		"a flag":               {flagged, []string{"--model" + misspelt}},
		"a variable, two hops": {inherited("llm: {provider: claude-cli, fallbackProviders: [claude-tmux]}"), []string{"LAUNCHER_MODEL" + misspelt}},
		"a gateway's own id":   {inherited("llm: {provider: anthropic, baseUrl: 'http://127.0.0.1:4000'}"), nil},
	} {
		if diff := cmp.Diff(c.want, c.chain.Plan.Warnings, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWithNoConfigTheAdviceIsAFlag(t *testing.T) {
	for model, want := range map[string]string{
		"":    "there is no config file and no model; pass --config FILE or --model MODEL",
		"big": `--provider: cannot tell whose model "big" is; name its provider, one of claude-cli`,
	} {
		if _, err := loadBare(t, "LAUNCHER_MODEL="+model).Resolve(Choices{}); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
