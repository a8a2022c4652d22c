package modelapi

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/usage"
)

// gatewayHeaders start the names of headers that a gateway to paid models adds,
// or passes on from a vendor. Those of a plain proxy or a service mesh, which
// may well stand before a team's own server, are not among them.
var gatewayHeaders = []string{
	"x-litellm-", "llm_provider-", "x-portkey-", "helicone-", "cf-aig-", "x-kong-llm-", "x-oneapi-",
	"anthropic-", "openai-organization", "openai-project", "x-amzn-bedrock-", "x-ms-region",
}

// closedModels start the names of other vendors' models that nobody else can host.
var closedModels = []string{"gemini-", "grok-3", "grok-4", "deepseek-chat", "deepseek-reasoner", "qwen-max", "qwen-plus", "qwen3-max", "amazon.nova", "sonar"}

// payerEvidence is what a server's answers have shown of who pays.
type payerEvidence struct {
	gateway   bool
	soldModel bool // a model answered that is only to be had for money
	onPlan    bool // a subscription's limits came with an answer
	offPlan   bool // an answer came without them
	overage   bool // paid credits served an answer
}

// note takes in an answer. One that is an error has no model.
func (e *payerEvidence) note(got exchange, answer reply, prices *pricing.Table) {
	e.gateway = e.gateway || answer.viaGateway || showsGateway(got.header)
	if got.status != http.StatusOK {
		return
	}
	status := got.header.Get(subscriptionHeader + "Status")
	e.onPlan = e.onPlan || status != ""
	e.offPlan = e.offPlan || status == ""
	e.overage = e.overage || status == "rejected" || got.header.Get(subscriptionHeader+"Overage-In-Use") == "true"
	e.soldModel = e.soldModel || isSold(answer.used.Model, prices)
}

func showsGateway(header http.Header) bool {
	for name := range header {
		if hasAnyPrefix(strings.ToLower(name), gatewayHeaders) {
			return true
		}
	}
	return false
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// billing says who pays for a hop's tokens. Self-hosted tokens cost nothing, so
// that is never a guess: an unknown model behind a key on the internet may well
// be a reseller's.
func (t target) billing(request provider.Request, seen payerEvidence) usage.Billing {
	stated, token := request.Settings.Billing, t.credential.isSubscription()
	switch {
	case seen.overage && stated != usage.SelfHosted:
		return usage.Metered
	case stated != "":
		return stated
	case token && (t.atVendor || seen.onPlan && !seen.offPlan):
		return usage.Subscription
	case token:
		return usage.UnknownBilling // a gateway may spend a key of its own
	case t.atVendor, seen.soldModel, isSold(request.Settings.Model, request.Prices):
		return usage.Metered
	case !seen.gateway && (t.credential.secret == "" || isPrivateHost(t.url.Hostname())):
		return usage.SelfHosted
	}
	return usage.UnknownBilling
}

func isSold(model string, prices *pricing.Table) bool {
	_, listed := prices.Lookup(model, time.Now())
	id := pricing.Normalize(model)
	// Some models are named like OpenAI's own, but anyone can host them.
	hasOpenWeights := match.ContainsAny(id, "gpt-oss", "gpt-neo", "gpt-j-")
	return listed || hasAnyPrefix(id, closedModels) || prices.Vendor(id) != "" && !hasOpenWeights
}

func isPrivateHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate()
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	dot := strings.LastIndexByte(host, '.')
	return dot < 0 || slices.Contains([]string{".svc", ".local", ".internal", ".localhost"}, host[dot:])
}
