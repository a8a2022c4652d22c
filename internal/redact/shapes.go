package redact

import (
	"regexp"
	"strings"
	"sync"

	"rig.internal/launcher/internal/text/plaintext"
)

// shape is a pattern whose group is the secret. Patterns are slow to compile, so
// each waits for text that has one of its hints.
type shape struct {
	hints   []string
	pattern func() *regexp.Regexp
}

func newShape(pattern string, hints ...string) shape {
	return shape{hints, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

// haystack is a text to look for hints in. It notes which pairs of bytes the text
// has, which rules out nearly every hint with no search.
type haystack struct {
	lower string
	pairs [1 << 10]bool
}

func pair(text string, i int) int { return int(text[i]&31)<<5 | int(text[i+1]&31) }

func newHaystack(text string) (h haystack) {
	h.lower = strings.ToLower(text)
	for i := range len(h.lower) - 1 {
		h.pairs[pair(h.lower, i)] = true
	}
	return h
}

func (h *haystack) hasAny(hints []string) bool {
	for _, hint := range hints {
		mayHave := len(hint) == 1 || h.pairs[pair(hint, 0)] && h.pairs[pair(hint, len(hint)-2)]
		if mayHave && strings.Contains(h.lower, hint) {
			return true
		}
	}
	return false
}

// replace returns text with each secret changed.
func (s shape) replace(text string, change func(secret string) string) string {
	var changed strings.Builder
	done := 0
	for _, match := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
		start, end := match[2], match[3]
		if secret := text[start:end]; !isOrdinary(secret) {
			changed.WriteString(text[done:start] + change(secret))
			done = end
		}
	}
	if done == 0 {
		return text
	}
	return changed.String() + text[done:]
}

// isOrdinary knows the words that stand in a secret's place in a sentence about
// a flag, in a switch, or before a header's ${VAR}.
func isOrdinary(word string) bool {
	switch strings.ToLower(strings.TrimRight(word, " .,")) {
	case "to", "is", "or", "and", "for", "the", "with", "in", "as", "if", "was", "must", "flag", "option", "instead",
		"0", "1", "true", "false", "yes", "no", "bearer", "basic", "token":
		return true
	}
	return false
}

// shapes are those of a secret in any text.
var shapes = []shape{
	newShape(`\b(sk-[\w-]{8,}|gh[pousr]_\w{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|`+
		`npm_\w{30,}|AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`,
		"sk-", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "npm_", "akia", "eyj"),
	newShape(`(?i)(?:\bbearer\s+|authorization\W{1,6}(?:basic|token)\s+)([\w.~+/=-]{8,})`, "bearer", "authorization"),
	newShape(`://([^/\s@"']+)@`, "@"),
	newShape(`(?i)[?&](?:key|sig|[\w-]*signature|auth|pass|pwd)=([\w%.~+/=-]{8,})`, "key=", "sig=", "signature=", "auth=", "pass=", "pwd="),
	newShape(`(?i)(?:(?:token|secret|password|passwd|api[_-]?key|access[_-]?key)\\?["']?(?:\s*=\s*|:\s*\\?["']|:\s+)\\?["']?|`+
		`--(?:token|password|api-key)\s+)([^\s"'\\&$\[]{6,})`,
		"token", "secret", "passw", "key"),
	newShape(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))`, "private key"),
	newShape(plaintext.CutMark+`([\w+/=\s]*-----END [A-Z ]*PRIVATE KEY-----)`, "private key"),
}

// The parts of the patterns for commands.
const (
	// password is a shell's word, which a cut may have robbed of its closing quote.
	// A variable, a redirection, a flag and a mask are none.
	password = `('[^'\s\[][^'\n]*'?|\\?"[^"\s$\[][^"\n]*"?|[^\s"'\\$\[<>;|&` + "`" + `-][^\s"';|&]*)`
	// arguments are those before the one that matters, up to the end of the command.
	arguments = `(?:[ \t](?:[^|;&\n\\]|\\(?s:.))*?)??[ \t]`
	// program comes before a program's name, so that a directory of that name is none.
	program = `(?:^|[\s;|&("'` + "`" + `]|bin/)`
)

// commandShapes are the ways in which commands take a password, of any length.
var commandShapes = []shape{
	newShape(program+`(?:mysql\w*|mariadb[\w-]*|7z[ar]?)`+arguments+`-p`+password, "mysql", "mariadb", "7z"),
	newShape(program+`sshpass(?: +-v)* +-p *`+password, "sshpass"),
	newShape(program+`(?:docker|podman|nerdctl|buildah|skopeo|oras|registry|az|acr|oc|cf) +login`+arguments+`-p[ =]*`+password, " login "),
	newShape(program+`mongo(?:sh|dump|restore|export|import)?`+arguments+`-p +`+password, "mongo"),
	newShape(program+`(?:redis|valkey)-cli`+arguments+`-a +`+password, "redis-cli", "valkey-cli"),
	newShape(program+`ldap[a-z]+`+arguments+`-w *`+password, "ldap"),
	newShape(program+`(?:sqlcmd|ipmitool|mosquitto_[ps]ub|zip|unzip)`+arguments+`-P *`+password, "sqlcmd", "ipmitool", "mosquitto_", "zip "),
	newShape(program+`htpasswd(?: +-\w+)* +-\w*b\w*(?: +[^\s;|&>]+)+ +`+password+` *(?:$|[;|&>\n])`, "htpasswd"),
	newShape(program+`smbclient`+arguments+`(?:-U|--user)[ =]*["']?[^\s%]+%`+password, "smbclient"),
	newShape(`\bcurl`+arguments+`(?:-[a-zA-Z]*[uU]|--user|--proxy-user)[ =]?["']?[^\s:"']*:([^\s"'$\[]+)`, "curl"),
	newShape(program+`https?`+arguments+`(?:-a|--auth)[ =]["']?[^\s:"']*:([^\s"'$\[]+)`, "http ", "https "),
	newShape(`(?:^|\s)(?:--(?:(?:http|ftp|proxy|db|admin|registry|docker)-)?pass(?:word|wd|phrase)?[ =]|--client-secret[ =]|`+
		`-(?:store|key)pass |-pass(?:in|out)? pass:) *`+password, "-pass", "-client-secret", "-storepass", "-keypass"),
	newShape(`(?:PASS(?:WORD|WD|PHRASE)|_PASS|_PWD|SSHPASS|REDISCLI_AUTH)=`+password, "password=", "passwd=", "passphrase=", "pass=", "_pwd=", "_auth="),
	newShape(`(?i:identified +by|(?:with|encrypted|login) +password) +('[^'\n]+'?)`, "identified by", " password '"),
	newShape(`(?:-H|--header)[ =]?\\?["'](?i:[\w-]*(?:authorization|cookie|token|api-?key|secret): *(?:(?:bearer|basic|token) +)?)([^\s"'\\$\[][^"'\\$\[\n]*)`,
		"authorization:", "cookie:", "token:", "key:", "secret:"),
}
