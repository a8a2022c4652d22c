package brief

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// FuzzGitOutput holds that the first distinct lines are kept in their order, and that every other is counted.
func FuzzGitOutput(f *testing.F) {
	f.Add(uint8(0), "## main...origin/main [ahead 1]\n M cart.go\n?? \"two\\nlines\"\n")
	f.Add(uint8(maxGitLines-1), "M\tcart.go\n\nM\tcart.go\nA\tcart_test.go\nD\told.go\n")
	f.Fuzz(func(t *testing.T, untracked uint8, output string) {
		var all, want []string
		for i := range untracked {
			all = append(all, fmt.Sprint("?? file-", i))
		}
		all = append(all, strings.Split(output, "\n")...)
		var got excerpt
		seen := map[string]bool{"": true}
		for _, line := range all {
			got.add(line)
			if !seen[line] && len(want) < maxGitLines {
				seen[line], want = true, append(want, line)
			}
		}
		if left := slices.DeleteFunc(all, func(line string) bool { return seen[line] }); len(left) > 0 {
			want = append(want, fmt.Sprintf("and %d more", len(left)))
		}
		if !slices.Equal(got.lines(), want) {
			t.Errorf("got %q, want %q", got.lines(), want)
		}
	})
}
