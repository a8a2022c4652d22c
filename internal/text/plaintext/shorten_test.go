package plaintext

import "testing"

func TestShortLine(t *testing.T) {
	for text, want := range map[string]string{
		"12345":    "12345",
		"123456":   "12345…",
		"1234é":    "1234…",
		"a\r\n b":  "a b",
		" a\xffb ": "ab",
	} {
		if got := ShortLine(text, 5); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
