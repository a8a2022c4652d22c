package savedtext

import (
	"testing"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	for name, saved := range map[string]string{
		"UTF-8":        "é€\n",
		"BOM and CRLF": "\ufeffé€\r\n",
		"CR":           "é€\r",
		"UTF-16LE":     "\xff\xfe\xe9\x00\xac\x20\n\x00",
		"UTF-16BE":     "\xfe\xff\x00\xe9\x20\xac\x00\n",
		"Windows-1252": "\xe9\x80\n",
	} {
		if got := Decode([]byte(saved)); got != "é€\n" {
			t.Errorf("%s read as %q", name, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfe\x00\xd8a"))
	f.Add([]byte("\x80\x9f\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text := Decode(data); !utf8.ValidString(text) {
			t.Fatalf("%q read as %q", data, text)
		}
	})
}
