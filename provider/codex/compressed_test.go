package codex

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"rig.internal/launcher/usage"
)

// compressRollouts leaves the first share of each one's compressed form.
func compressRollouts(home string, share float64) {
	encoder := must(zstd.NewWriter(nil))
	for _, path := range must(filepath.Glob(home + "/sessions/*/*/*/*.jsonl")) {
		packed := encoder.EncodeAll(must(os.ReadFile(path)), nil)
		must(0, os.WriteFile(path+compressedSuffix, packed[:int(share*float64(len(packed)))], 0o600))
		must(0, os.Remove(path))
	}
}

func TestRecoveryReadsCompressedRolloutsAsPlainOnes(t *testing.T) {
	t.Parallel()
	for name, recording := range recordings() {
		r, _ := play(t, recording)
		saved := must(json.Marshal(r.rollouts.checkpoint))
		want := cli{}.Recover(saved)
		compressRollouts(r.home, 1)
		if diff := cmp.Diff(want, cli{}.Recover(saved)); diff != "" {
			t.Errorf("%s (-plain +compressed):\n%s", name, diff)
		}
	}
}

func TestRecoveryOfADamagedRolloutIsInexact(t *testing.T) {
	t.Parallel()
	r, _ := play(t, recordings()["0.177.3-retry-then-ok"])
	compressRollouts(r.home, 0.5)
	if got := (cli{}).Recover(must(json.Marshal(r.rollouts.checkpoint))); !slices.Contains(got.InexactCauses, usage.RecordsMissing) {
		t.Errorf("got %+v", got)
	}
}
