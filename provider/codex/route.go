package codex

import (
	"net/url"
	"strings"

	"rig.internal/launcher/provider/internal/route"
)

// route is the host and port that Codex's settings send requests to, unless they are OpenAI's own.
func (h host) route() string {
	address, err := url.Parse(h.provider.baseURL)
	if err != nil || address.Host == "" || isOpenAIs(address.Hostname()) {
		return ""
	}
	return route.Of(address)
}

// region is the country code in an address such as eu.api.openai.com, or "".
func (h host) region() string {
	address, err := url.Parse(h.provider.baseURL)
	if err != nil || !isOpenAIs(address.Hostname()) {
		return ""
	}
	if label, _, _ := strings.Cut(address.Hostname(), "."); len(label) == len("eu") {
		return strings.ToLower(label)
	}
	return ""
}

func isOpenAIs(hostname string) bool {
	hostname = "." + strings.ToLower(hostname)
	return strings.HasSuffix(hostname, ".api.openai.com") || hostname == ".chatgpt.com"
}
