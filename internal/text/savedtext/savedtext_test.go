package savedtext

import (
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

type decoded struct {
	Text    string
	BadLine int
}

func outcome(text string, warning *Warning) decoded {
	if warning == nil {
		return decoded{Text: text}
	}
	return decoded{text, warning.Line}
}

func TestUnicodeNeedsNoWarning(t *testing.T) {
	for name, saved := range map[string]string{
		"UTF-8":    "é€\ufffd\r\n",
		"BOM":      "\ufeffé€\ufffd\r\n",
		"UTF-16LE": "\xff\xfe\xe9\x00\xac\x20\xfd\xff\r\x00\n\x00",
		"UTF-16BE": "\xfe\xff\x00\xe9\x20\xac\xff\xfd\x00\r\x00\n",
	} {
		want := decoded{Text: "é€\ufffd\r\n"}
		got := []decoded{outcome(Decode([]byte(saved))), outcome(DecodeWithWindows1252([]byte(saved)))}
		if diff := cmp.Diff([]decoded{want, want}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestABadByteSpoilsOnlyItself(t *testing.T) {
	for _, test := range []struct {
		saved, replaced, asWindows1252 string
		line                           int
	}{
		{"på\n\ufffd\ncaf\xe9\n\x80", "på\n\ufffd\ncaf\ufffd\n\ufffd", "på\n\ufffd\ncafé\n€", 3},
		{"\ufeffpå\r\ncaf\xe9", "på\r\ncaf\ufffd", "på\r\ncafé", 2},
		{"a\rb\r\x93c\x94", "a\rb\r\ufffdc\ufffd", "a\rb\r“c”", 3},
		{"日本\xe8\xaa", "日本\ufffd", "日本èª", 1},
	} {
		want := []decoded{{test.replaced, test.line}, {test.asWindows1252, test.line}}
		got := []decoded{outcome(Decode([]byte(test.saved))), outcome(DecodeWithWindows1252([]byte(test.saved)))}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", test.saved, diff)
		}
	}
}

func TestWithLF(t *testing.T) {
	if diff := cmp.Diff("a\nb\nc\n\n", WithLF("a\r\nb\rc\n\r\n")); diff != "" {
		t.Error(diff)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfe\x00\xd8a"))
	f.Add([]byte("\x80\x9f\xff"))
	f.Add([]byte("\xef\xbb\xbf\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, decode := range []func([]byte) (string, *Warning){Decode, DecodeWithWindows1252} {
			if text, _ := decode(data); !utf8.ValidString(text) {
				t.Fatalf("%q read as %q", data, text)
			}
		}
	})
}
