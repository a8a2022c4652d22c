package history

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/test/fuzzfile"
)

// FuzzReadBackward holds that it finds the lines that a reading from the start does, wherever a chunk's edge falls.
func FuzzReadBackward(f *testing.F) {
	f.Add("{\"eventId\":\"a\"}\n\n{\"eventId\":\"b\"}\n{\"event", uint8(20), true)
	f.Add("a\nb\n", uint8(2), false)
	file := fuzzfile.At(f, filepath.Join(f.TempDir(), "ledger.jsonl"))
	f.Fuzz(func(t *testing.T, text string, edge uint8, isEnded bool) {
		text += strings.Repeat("x", chunkBytes-int(edge))
		if isEnded {
			text += "\n"
		}
		file.Set(t, []byte(text))
		want := strings.Split(text, "\n")
		want = slices.DeleteFunc(want[:len(want)-1], func(line string) bool { return line == "" })
		slices.Reverse(want)
		var got []string
		err := readBackward(file.Path, func(line []byte) bool {
			got = append(got, string(line))
			return true
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %.40q, want %.40q: %v", got, want, err)
		}
	})
}
