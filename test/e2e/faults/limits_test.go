package faults

import (
	"fmt"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestInputPastALimitIsRefusedAndInputAtItIsNot(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	labels := func(count, keySize, valueSize int) (flags []string) {
		for i := range count {
			flags = append(flags, "--label", fmt.Sprintf("%0*d=%s", keySize, i, strings.Repeat("v", valueSize)))
		}
		return flags
	}
	config := func(name, extra string) []string {
		return []string{"--config", w.Write(name, `{"llm":{"model":"claude-opus-5-5","provider":"claude-cli"},"extra":`+extra+`}`)}
	}
	for _, test := range []struct {
		want  string
		flags []string
	}{
		{"4 MiB", config("big.json", `"`+strings.Repeat("x", 4<<20)+`"`)},
		{"4 MiB", []string{"--config", "/dev/zero"}},
		{"64", config("deep.json", strings.Repeat("[", 100_000)+strings.Repeat("]", 100_000))},
		{"8 MiB", []string{"--fresh-prompt-file", "/dev/zero"}},
		{"8 MiB", []string{"--system-prompt-file", "/dev/zero"}},
		{"limit of 64", labels(65, 2, 1)},
		{"limit of 128", labels(1, 129, 1)},
		{"limit of 512", labels(1, 1, 513)},
	} {
		if refusal := w.Run("Work.", test.flags...).Exits(2).Stderr(); !strings.Contains(refusal, test.want) || len(refusal) > 1000 {
			t.Errorf("want a short error with %q, got %.1000s", test.want, refusal)
		}
	}
	prompt := strings.Repeat("x", 8<<20)
	if refusal := w.Run(prompt + "x").Exits(2).Stderr(); !strings.Contains(refusal, "8 MiB") {
		t.Errorf("an overlong prompt: %.1000s", refusal)
	}
	if w.Read("fake.log") != "" || len(w.Ledger()) > 0 {
		t.Error("refused input started a run")
	}

	w.Run(prompt, labels(64, 128, 512)...).Exits(0)
	if delivered := w.Delivered(); len(delivered) != 1 || len(delivered[0].RunLabels) != 64 {
		t.Errorf("input at the limits gave %d events", len(delivered))
	}
}
