package lines

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzReaderAgreesWithSplit(f *testing.F) {
	f.Add([]byte("one\r\n\nthree"), 4)
	for _, length := range []int{bufferSize - 1, bufferSize, 3 * bufferSize} {
		for _, limit := range []int{10, length - 1, length, length + 1} {
			f.Add([]byte(strings.Repeat("x", length)+"\r\nnext\n"), limit)
		}
	}
	f.Fuzz(func(t *testing.T, input []byte, limit int) {
		limit = min(max(limit, 0), 1<<20)
		reader := NewReader(bytes.NewReader(input), limit)
		for raw := range bytes.Lines(input) {
			whole := bytes.TrimSuffix(bytes.TrimSuffix(raw, []byte("\n")), []byte("\r"))
			line, err := reader.Next()
			if err != nil || !bytes.Equal(line.Text, whole[:min(len(whole), limit)]) || line.TooLong != (len(whole) > limit) ||
				line.Size != int64(len(raw)) || line.Unended == bytes.HasSuffix(raw, []byte("\n")) {
				t.Fatalf("a line of %d bytes at limit %d gave %d bytes, too long %t, %v", len(raw), limit, len(line.Text), line.TooLong, err)
			}
		}
		if _, err := reader.Next(); err == nil {
			t.Fatal("a line past the end")
		}
	})
}
