package modelapi

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/environ"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/usage"
)

// target is where a hop's requests go, and with what key.
type target struct {
	url        *url.URL
	atVendor   bool // the address is the vendor's own
	credential credential
}

type credential struct {
	variable string // where the secret is, or should be
	secret   string
	named    bool // the config chose the variable
}

// isSubscription says whether the secret is a Claude subscription's token.
func (c credential) isSubscription() bool { return strings.HasPrefix(c.secret, "sk-ant-oat") }

func (a *api) resolve(request provider.Request) (target, error) {
	env := environ.For(request, nil)
	base := cmp.Or(env.Expand(request.Settings.BaseURL), env.Get(a.baseURLVariable), a.baseURL)
	address, valid := parseAddress(base)
	if !valid {
		problem := "must be an http:// or https:// address, such as " + a.baseURL
		if request.Settings.BaseURL == "" {
			problem = "is not set, so " + a.baseURLVariable + " " + problem
		}
		return target{}, &provider.SettingError{Key: "baseUrl", Problem: problem}
	}
	address.Path, address.RawPath = a.endpoint(strings.TrimRight(address.Path, "/")), ""
	host := strings.ToLower(address.Hostname())
	to := target{url: address, atVendor: host == a.vendorDomain || strings.HasSuffix(host, "."+a.vendorDomain)}

	variables := a.keyVariables
	if named := request.Settings.APIKeyEnv; named != "" {
		// The value is not echoed: it is likely to be the key itself.
		if strings.ContainsFunc(named, func(r rune) bool { return r == '-' || !isNameRune(r) }) {
			return target{}, &provider.SettingError{Key: "apiKeyEnv", Problem: "must be the name of an environment variable, such as " + variables[0]}
		}
		variables, to.credential.named = []string{named}, true
	}
	found := slices.IndexFunc(variables, func(name string) bool { return strings.TrimSpace(env.Get(name)) != "" })
	to.credential.variable = variables[max(found, 0)]
	// A Kubernetes secret made from a file often ends in a newline.
	to.credential.secret = strings.TrimSpace(env.Get(to.credential.variable))
	return to, nil
}

func parseAddress(text string) (address *url.URL, valid bool) {
	address, err := url.Parse(strings.TrimSpace(text))
	return address, err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != ""
}

// address is the URL without the parts that may hold a secret.
func (t target) address() string {
	return (&url.URL{Scheme: t.url.Scheme, Host: t.url.Host, Path: t.url.Path}).String()
}

// missingCredential is set only when a key is surely needed: another server
// than the vendor's may want none.
func (t target) missingCredential() *provider.Failure {
	if t.credential.secret != "" || (!t.atVendor && !t.credential.named) {
		return nil
	}
	return &provider.Failure{Reason: provider.NoCredential, Message: t.keyAdvice()}
}

func (t target) keyAdvice() string {
	return fmt.Sprintf("%s needs an API key: set %s", t.url.Host, t.credential.variable)
}

// billing says who pays for a model's tokens at this target. Self-hosted tokens
// cost nothing, so that is never a guess: an unknown model behind a key on the
// internet may well be a reseller's.
func (t target) billing(request provider.Request, model string) usage.Billing {
	_, listed := request.Prices.Lookup(model, time.Now())
	sold := listed || (request.Prices.Vendor(model) != "" && !hasOpenWeights(model))
	keyless := t.credential.secret == ""
	switch {
	case request.Settings.Billing != "":
		return request.Settings.Billing
	case t.credential.isSubscription():
		return usage.Subscription
	case t.atVendor, sold:
		return usage.Metered
	case keyless, isPrivateHost(t.url.Hostname()):
		return usage.SelfHosted
	}
	return usage.UnknownBilling
}

// hasOpenWeights knows the models that are named like OpenAI's own, but that anyone can host.
func hasOpenWeights(model string) bool {
	return match.ContainsAny(pricing.Normalize(model), "gpt-oss", "gpt-neo", "gpt-j-")
}

func isPrivateHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate()
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	dot := strings.LastIndexByte(host, '.')
	return dot < 0 || slices.Contains([]string{".svc", ".local", ".internal", ".localhost"}, host[dot:])
}

// account is the key alone, as it is to the vendor's CLI, unless the hop has an
// address of its own: servers that need no key may all be given one dummy.
func (t target) account(request provider.Request) string {
	if request.Settings.BaseURL == "" && t.credential.secret != "" {
		return t.credential.secret
	}
	return t.url.Host + " " + t.credential.secret
}
