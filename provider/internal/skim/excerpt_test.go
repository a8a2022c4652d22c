package skim

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rig.internal/launcher/internal/text/plaintext"
)

func TestACutNeverSplitsAnEscape(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{`\\`, `\n`, `\"`, `\u00e9`, `\ud83d\ude00`, "é", "u0041", "n", " "})).Draw(t, "pieces")
		quoted, limit := []byte(`"`+strings.Join(pieces, "")+`"`), rapid.IntRange(2*longestEscape, 40).Draw(t, "limit")
		var whole string
		if err := json.Unmarshal(quoted, &whole); err != nil {
			t.Fatal(err)
		}
		head, cutAtEnd := strings.CutSuffix(New(quoted).Head(limit), plaintext.CutMark)
		if !strings.HasPrefix(whole, head) || len(head) > limit || head != whole && !cutAtEnd {
			t.Errorf("the head of %q is %q, marked: %t", whole, head, cutAtEnd)
		}
		tail, cutAtStart := strings.CutPrefix(New(quoted).Tail(limit), plaintext.CutMark)
		if !strings.HasSuffix(whole, tail) || len(tail) > limit+longestEscape || tail != whole && !cutAtStart {
			t.Errorf("the tail of %q is %q, marked: %t", whole, tail, cutAtStart)
		}
	})
}

func TestACutDropsTheWordThatItSplits(t *testing.T) {
	quoted := []byte(`"one two sk-secret-key three four five six"`)
	if head, tail := New(quoted).Head(15), New(quoted).Tail(28); head != "one two …" || tail != "… three four five six" {
		t.Errorf("the head is %q and the tail %q", head, tail)
	}
}

func TestAHugeTextIsNotCopied(t *testing.T) {
	huge := `"` + strings.Repeat(`a line\n`, 1<<20) + `the end"`
	line := []byte(`[{"type":"image"},{"text":` + huge + `},{"text":"and more"}]`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	tail := New(line).ContentTail(1000)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 64<<10 || !strings.HasSuffix(tail, "a line\nthe end\nand more") {
		t.Errorf("%d bytes were allocated for %q", used, tail)
	}
}
