package redact

import (
	"slices"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	var r Redactor
	r.Learn("DISCORD_BOT_TOKEN", "plain-looking-value")
	r.Learn("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "12345678")
	r.Learn("SOME_KEY", "1")
	r.Learn("DISCORD_WEBHOOK_URL", "https://chat.example/hooks/1/abc")
	for text, want := range map[string]string{
		"it was plain-looking-value, 12345678 or 1":                "it was [redacted], 12345678 or 1",
		"bad key sk-ant-api03-abcdefgh.":                           "bad key [redacted].",
		"curl -H 'Authorization: Bearer abc.def-123' x":            "curl -H 'Authorization: Bearer [redacted]' x",
		"git clone https://x-access-token:abc@host/a/b":            "git clone https://[redacted]@host/a/b",
		`DB_PASSWORD=hunter22 psql; {"api_key": "abcdef123"}`:      `DB_PASSWORD=[redacted] psql; {"api_key": "[redacted]"}`,
		"curl -s -u bot:hunter22 https://chat.example/hooks/1/abc": "curl -s -u bot:[redacted] [redacted]",
		"curl -O a; docker run -u 1000:1000 b":                     "curl -O a; docker run -u 1000:1000 b",
		"gh auth login --token abcdef123":                          "gh auth login --token [redacted]",
		"-----BEGIN RSA PRIVATE KEY-----\nabc":                     "[redacted]",
		"the task-runner's tokens: 200000; mail a@b.example":       "the task-runner's tokens: 200000; mail a@b.example",
	} {
		if got := r.Text(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestArgs(t *testing.T) {
	got := new(Redactor).Args([]string{"cli", "--api-key", "x", "--model", "m", "--max-tokens", "5", "--secret=abcdef123"})
	if want := []string{"cli", "--api-key", Mask, "--model", "m", "--max-tokens", "5", "--secret=" + Mask}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzAKnownSecretNeverSurvives(f *testing.F) {
	f.Add("Bearer ", "://a@b token=\"")
	const secret = "Zq9-the-known-secret"
	var r Redactor
	r.Add(secret)
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := r.Text(before + secret + after); strings.Contains(got, secret) {
			t.Errorf("got %q", got)
		}
	})
}
