package codex

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestARefusedLoginOfTheFirstReleaseLastsThirtyDays(t *testing.T) {
	t.Parallel()
	dir, login := t.TempDir(), storedLogin{where: "/home/agent/.codex/auth.json", identity: "a", refreshToken: "one"}
	file := filepath.Join(dir, "codex-v1-refused-072c576a6d52d5c5688be4c7")
	must(0, os.WriteFile(file, []byte("7ddf39913dabb4b58d04414c"), 0o600))
	for days, want := range map[int]bool{0: true, 29: true, 31: false} {
		must(0, os.Chtimes(file, time.Time{}, time.Now().AddDate(0, 0, -days)))
		if got := wasRefused(dir, login); got != want {
			t.Errorf("after %d days, refused is %t", days, got)
		}
	}
}
