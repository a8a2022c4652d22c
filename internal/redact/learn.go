package redact

import (
	"net/url"
	"slices"
	"strings"
)

// shortestUserToken tells a token that stands as a URL's user from a user's name.
const shortestUserToken = 20

// AddHeader remembers a secret and, if it is a header's value such as "Bearer x", its token.
func (r *Redactor) AddHeader(value string) {
	r.Add(value)
	if scheme, token, _ := strings.Cut(value, " "); slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		r.Add(strings.TrimSpace(token))
	}
}

// LearnURLs remembers the passwords and the secret parameters of the URLs in a
// text. It reads them by hand, as a database's are often not valid ones.
func (r *Redactor) LearnURLs(text string) {
	if !strings.Contains(text, "://") {
		return
	}
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune(" \t\r\n\"'", c) }) {
		for _, address := range strings.Split(word, "://")[1:] {
			authority, _, _ := strings.Cut(address, "/")
			if at := strings.LastIndex(authority, "@"); at >= 0 {
				r.learnUser(authority[:at], word)
			}
			for field := range strings.FieldsFuncSeq(address, func(c rune) bool { return strings.ContainsRune("?&;#", c) }) {
				if name, value, _ := strings.Cut(field, "="); isSecretOption(name, value) {
					r.addEscaped(value)
				}
			}
		}
	}
}

func (r *Redactor) learnUser(userinfo, address string) {
	user, password, _ := strings.Cut(userinfo, ":")
	if len(user) >= shortestUserToken && (password == "" || password == "x-oauth-basic") {
		r.addEscaped(user)
		return
	}
	// As in postgres://postgres:postgres@db, such a password is an ordinary word.
	isWord := strings.Trim(password, "abcdefghijklmnopqrstuvwxyz") == ""
	if !isWord || password != "password" && strings.Count(address, password) == 1 {
		r.addEscaped(password)
	}
}

func (r *Redactor) addEscaped(value string) {
	r.Add(value)
	if plain, err := url.PathUnescape(value); err == nil {
		r.Add(plain)
	}
}

// LearnArgs remembers the secrets in an argv: a flag's value, a NAME=value, a
// header, a URL's, and the password of a known command.
func (r *Redactor) LearnArgs(argv []string) {
	for i, arg := range argv {
		r.LearnURLs(arg)
		if i > 0 && strings.HasPrefix(argv[i-1], "-") && !strings.HasPrefix(arg, "-") && isSecretOption(argv[i-1], arg) {
			r.AddHeader(arg)
		}
		// A pair may be the value of another, as in --env=TOKEN=x.
		for rest := arg; strings.ContainsAny(rest, "=:") && !strings.HasPrefix(rest, "//"); {
			end := strings.IndexAny(rest, "=:")
			name := rest[:end]
			if rest = strings.TrimSpace(rest[end+1:]); !strings.Contains(name, " ") && isSecretOption(name, rest) {
				r.AddHeader(strings.Trim(rest, `"'`))
				break
			}
		}
	}
	line := strings.Join(argv, " ")
	found := newHaystack(line)
	for _, s := range commandShapes {
		if found.hasAny(s.hints) {
			s.replace(line, func(secret string) string {
				r.Add(strings.Trim(secret, `"'`))
				return secret
			})
		}
	}
}

// isSecretOption judges a flag or a URL's parameter. It is stricter than
// IsSecretName, as many take an ordinary word: --sort-key, --token-limit.
func isSecretOption(name, value string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return c == '-' || c == '_' || c == '.' })
	if len(words) == 0 || strings.ContainsAny(name, "=/") || words[0] == "no" || words[0] == "env" {
		return false
	}
	isPath := strings.HasPrefix(value, "/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/")
	switch last := words[len(words)-1]; last {
	case "key":
		return !isPath && (len(words) == 1 || !slices.Contains([]string{"sort", "cache", "primary", "partition", "project", "public", "env"}, words[len(words)-2]))
	case "credential", "credentials":
		return !isPath
	case "pass", "pat", "sig", "signature", "authorization", "cookie":
		return true
	case "pwd", "auth": // also a directory, and a method's name
		return !isPath && strings.ContainsAny(value, "0123456789")
	default:
		return slices.ContainsFunc([]string{"token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey"},
			func(word string) bool { return strings.HasSuffix(last, word) })
	}
}
