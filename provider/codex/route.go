package codex

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

// route is the host and port that Codex's settings send requests to, unless they are OpenAI's own.
func (h host) route() string {
	address, err := url.Parse(h.baseURL)
	if err != nil || address.Host == "" || isOpenAIs(address.Hostname()) {
		return ""
	}
	port := "443"
	if address.Scheme == "http" {
		port = "80"
	}
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port))
}

// region is the country code in an address such as eu.api.openai.com, or "".
func (h host) region() string {
	address, err := url.Parse(h.baseURL)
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
