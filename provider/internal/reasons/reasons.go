// Package reasons is the one table from an error of a model's API, or of a CLI
// that called it, to the reason that an attempt failed.
package reasons

import (
	"cmp"
	"net/http"
	"strings"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
)

// Source is who reported an error.
type Source int

// The sources.
const (
	API Source = iota + 1
	ClaudeCode
	Codex
)

// Codes that providers have a use for.
const (
	UsageLimit      = "usage_limit_reached" // a subscription's, which may show only in headers
	CreditsRequired = "credits_required"    // by one model
)

// Error is a failed model call. It never holds the agent's words or a tool's output.
type Error struct {
	From    Source
	Codes   []string // the API's names for it, the finest first
	Kinds   []string // the CLI's own names for it, the finest first
	Status  int      // 0 if there was no answer
	Message string
	Param   string // the field of the request that it is about
	NotJSON bool   // the answer's body is known to be in no API's form
}

// Reason goes by codes, then by status, then by words. Only unmistakable words
// come before the status, as account trouble is sent with any.
func (e Error) Reason() provider.Reason {
	reason := cmp.Or(exact(apiCodes, e.Codes), e.inferred())
	if reason == provider.SessionLost && e.From == API {
		return provider.Crashed // an API provider has no session to lose
	}
	return reason
}

// inferred is the reason of an error that has no telling code from the API.
func (e Error) inferred() provider.Reason {
	words, _ := e.words()
	kinds := kindsOf(e.From)
	clues := []provider.Reason{
		exact(kinds, e.Kinds), e.byPlainWords(words), byStatus(e.Status), broad(kinds, e.Kinds), e.byWords(looseWords, words),
	}
	if e.Status == 0 || e.Status == http.StatusOK {
		clues = append(clues, broad(apiCodes, e.Codes))
	}
	reason := provider.Crashed
	for _, clue := range clues {
		if OfAccount(clue) && e.foreign() {
			reason = provider.Network // the request never reached the API
		} else if clue != "" {
			return clue
		}
	}
	return reason
}

// OfAccount says whether a reason is trouble with the account, which no retry mends.
func OfAccount(reason provider.Reason) bool {
	return reason == provider.Auth || reason == provider.Quota
}

// Advice is what to add to the message of an answer that came from something in the API's way.
func (e Error) Advice() string {
	if e.Reason() != provider.Network || !e.foreign() {
		return ""
	}
	return "; that is not the API's own answer, so check the proxy or gateway in between"
}

// foreign says that a proxy, a CDN or a gateway answered for itself. A bare 401
// is left out: it is how a simple server refuses a key.
func (e Error) foreign() bool {
	words, isPage := e.words()
	return isPage || match.ContainsAny(words, proxyWords...) || e.NotJSON && e.Status != http.StatusUnauthorized
}

// words is the message in lower case, up to any web page in it, whose text could say anything.
func (e Error) words() (words string, isPage bool) {
	words = strings.ReplaceAll(strings.ToLower(e.Message), "’", "'")
	for _, tag := range []string{"<!doctype", "<?xml", "<html", "<head", "<title", "<body", "<h1"} {
		before, _, found := strings.Cut(words, tag)
		words, isPage = before, isPage || found
	}
	return words, isPage
}

func (e Error) byPlainWords(words string) provider.Reason {
	reason := e.byWords(plainWords, words)
	if reason == provider.Quota && match.ContainsAny(words, briefLimitWords...) {
		return ""
	}
	return reason
}

func (e Error) byWords(table []wording, words string) provider.Reason {
	for _, row := range table {
		applies := (row.from == 0 || row.from == e.From) && (row.status == 0 || row.status == e.Status)
		if applies && match.ContainsAny(words, row.phrases...) {
			return row.reason
		}
	}
	return ""
}

func byStatus(status int) provider.Reason {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return provider.Auth
	case http.StatusPaymentRequired:
		return provider.Quota
	case http.StatusNotFound:
		return provider.ModelUnavailable
	case http.StatusProxyAuthRequired, http.StatusRequestTimeout:
		return provider.Network
	case http.StatusRequestEntityTooLarge:
		return provider.ContextOverflow
	case http.StatusTooManyRequests:
		return provider.RateLimit
	}
	if status >= http.StatusInternalServerError {
		return provider.Overloaded
	}
	return ""
}
