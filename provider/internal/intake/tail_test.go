package intake

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTailYieldsEachWholeLineOnce(t *testing.T) {
	tail := Tail{Path: filepath.Join(t.TempDir(), "lines")}
	var content string
	for _, step := range []struct {
		added string
		want  []string
	}{
		{"", nil}, {"one\ntw", []string{"one"}}, {"", nil}, {"o", nil}, {"\nthree\n", []string{"two", "three"}}, {"", nil},
	} {
		content += step.added
		if err := os.WriteFile(tail.Path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		grown := tail.Grown()
		var got []string
		for line := range tail.Lines {
			got = append(got, string(line))
		}
		if diff := cmp.Diff([]any{step.added != "", step.want}, []any{grown, got}); diff != "" {
			t.Errorf("%q: grown and lines (-want +got):\n%s", content, diff)
		}
	}
}
