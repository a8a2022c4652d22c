package chain_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	opus   = "claude-opus-5-5"
	sonnet = "claude-sonnet-4-6" // lacks xhigh
	sol    = "gpt-6.1-sol"
	luna   = "gpt-6-luna"
)

// api is a provider that is only ever planned; a testHost plays its attempts.
type api struct {
	provider.Provider
	traits provider.Traits
}

func (a api) Traits() provider.Traits { return a.traits }

type cli struct{ api }

func (cli) HasSession(provider.Request, string) bool { return true }

// catalog has "print" and "tui", two faces of one CLI; "exec", another vendor's
// CLI; and "http", that vendor's API.
var catalog = sync.OnceValue(func() chain.Catalog {
	prices, err := pricing.Load("")
	if err != nil {
		panic(err)
	}
	cliKeys := []string{"command", "extraArgs", "env", "readOnly", "replySchema"}
	routed := func(s provider.Settings) bool { return s.Env["GATEWAY"] != nil }
	return chain.Catalog{Prices: prices, Default: "print", Providers: []provider.Provider{
		cli{api{traits: provider.Traits{Name: "print", Family: "one", Vendor: prices.Vendor(opus), Keys: append(cliKeys, "permissionMode"), Routed: routed, Images: true}}},
		cli{api{traits: provider.Traits{Name: "tui", Family: "one", Vendor: prices.Vendor(opus), Keys: cliKeys}}},
		cli{api{traits: provider.Traits{Name: "exec", Family: "two", Vendor: prices.Vendor(sol), Keys: cliKeys}}},
		api{traits: provider.Traits{
			Name: "http", Aliases: []string{"sdk"}, Family: "http", Vendor: prices.Vendor(sol),
			Keys: []string{"baseUrl"}, Efforts: []string{"low", "medium", "high", "xhigh"},
		}},
	}}
})

// configOf reads an llm block, in which "providers" is a list so that it keeps its order.
func configOf(text string) *chain.Config {
	var keys map[string]json.RawMessage
	var lists struct {
		Providers []json.RawMessage
		Profiles  map[string]json.RawMessage
	}
	config := &chain.Config{File: "agent.json", Layer: chain.Layer{Lines: map[string]int{}}, Profiles: map[string]*chain.Config{}}
	for _, into := range []any{&keys, &lists, config, &config.Settings} {
		if err := json.Unmarshal([]byte(text), into); err != nil {
			panic(err)
		}
	}
	for key := range keys {
		config.Lines[key] = 7
	}
	for i, entry := range lists.Providers {
		config.Providers[i].Layer = configOf(string(entry)).Layer
	}
	for name, profile := range lists.Profiles {
		config.Profiles[name] = configOf(string(profile))
	}
	return config
}

func mustPlan(text string, choices chain.Choices) *chain.Plan {
	plan, err := chain.NewPlan(configOf(text), choices, catalog())
	if err != nil {
		panic(err)
	}
	return plan
}

// sketch writes hops as "name=model@effort!skip".
func sketch(hops []chain.Hop) string {
	var words []string
	for _, hop := range hops {
		word := hop.Name + "=" + hop.Settings.Model
		if hop.Settings.Effort != "" {
			word += "@" + hop.Settings.Effort
		}
		if hop.Skip != nil {
			word += "!" + string(hop.Skip.Reason)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// play is what one attempt does.
type play struct {
	failure *provider.Failure
	text    string // if empty, "reply"
	tool    string
	output  int64
	during  func(context.Context, chain.Launch) // if set, the attempt ends as the context says
}

func fails(reason provider.Reason) play { return play{failure: provider.Failf(reason, "as scripted")} }

// testHost plays scripted attempts; past a hop's script, they complete.
type testHost struct {
	plays     map[string][]play
	obstacles map[string]provider.Reason
	spent     map[string]pricing.USD
	cooldowns chain.Cooldowns

	launches []chain.Launch
	waits    []time.Time
}

func (h *testHost) Check(_ context.Context, hop chain.Hop) provider.Readiness {
	readiness := provider.Readiness{Account: hop.Provider.Traits().Family, Billing: usage.Metered}
	if reason := h.obstacles[hop.Name]; reason != "" {
		readiness.Obstacle = provider.Failf(reason, "as scripted")
	}
	return readiness
}

func (h *testHost) Attempt(ctx context.Context, launch chain.Launch) (provider.Result, chain.ToolLog) {
	h.launches = append(h.launches, launch)
	var next play
	if script := h.plays[launch.Hop.Name]; len(script) > 0 {
		next, h.plays[launch.Hop.Name] = script[0], script[1:]
	}
	result := provider.Result{Failure: next.failure, Text: cmp.Or(next.text, "reply"), Effort: launch.Hop.Settings.Effort}
	if _, keeps := launch.Hop.Provider.(provider.SessionKeeper); keeps {
		if result.Session = launch.Opening.Resume; result.Session == "" {
			result.Session = fmt.Sprint("s", len(h.launches))
		}
	}
	if next.during != nil {
		next.during(ctx, launch)
		result.Failure = provider.Interruption(ctx)
	}
	if next.output > 0 {
		result.Turns, result.Calls = 1, []usage.Call{{Model: launch.Hop.Settings.Model, Tokens: pricing.Tokens{Output: next.output}}}
	}
	var tools chain.ToolLog
	if next.tool != "" {
		tools.Add(provider.ToolCall{Name: "shell", Input: next.tool})
	}
	return result, tools
}

func (h *testHost) Ended(usage.Attempt, *provider.Failure, chain.Work) {}
func (h *testHost) Waiting(until time.Time)                            { h.waits = append(h.waits, until) }
func (h *testHost) Cooldowns() chain.Cooldowns                         { return h.cooldowns }
func (h *testHost) SpentToday(hop string) pricing.USD                  { return h.spent[hop] }
func (h *testHost) UpdateCooldowns(change func(chain.Cooldowns) chain.Cooldowns) {
	h.cooldowns = change(h.cooldowns)
}

// trail writes an event's attempts as "name:outcome/reason".
func trail(event usage.Event) string {
	var words []string
	for _, attempt := range event.Hops {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s:%s/%s", attempt.Name, attempt.Outcome, attempt.Reason), "/"))
	}
	return strings.Join(words, " ")
}
