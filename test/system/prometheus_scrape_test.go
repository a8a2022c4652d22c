//go:build system

package system

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// promAnswer is a query's values, by their label values in the labels' order.
type promAnswer map[string]float64

type promServer struct {
	*harness.Process
	t       *testing.T
	world   *harness.World
	url     string
	started time.Time
	targets []string
}

func promStart(t *testing.T, w *harness.World) *promServer {
	t.Helper()
	program, err := exec.LookPath("prometheus")
	if err != nil {
		t.Fatalf("install Debian's prometheus: %v", err)
	}
	config := w.Write("prometheus.yaml", fmt.Sprintf(`
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [%q]
scrape_configs: [{job_name: launcher, file_sd_configs: [{files: [targets.json], refresh_interval: 1s}]}]
`, promFile(t, "deploy/prometheus/rules.yaml")))
	address := harness.FreeAddress(t)
	cmd := w.Command(program, "--config.file", config, "--storage.tsdb.path", w.Path("tsdb"), "--web.listen-address", address)
	p := &promServer{Process: w.StartCommand(cmd), t: t, world: w, url: "http://" + address, started: time.Now()}
	p.AwaitStderr("ready to receive web requests")
	return p
}

// watch adds a launcher to the targets, as a new pod would be.
func (p *promServer) watch(s *harness.Server) {
	p.targets = append(p.targets, strconv.Quote(strings.TrimPrefix(s.MetricsURL, "http://")))
	p.world.Write("targets.json", `[{"targets":[`+strings.Join(p.targets, ",")+`]}]`)
}

// awaitScrape waits for a scrape of s that began after the call.
func (p *promServer) awaitScrape(s *harness.Server) {
	p.t.Helper()
	query := fmt.Sprintf(`timestamp(launcher_build_info{instance=%q}) > %d / 1000`, strings.TrimPrefix(s.MetricsURL, "http://"), time.Now().UnixMilli())
	p.Await("a scrape", func() bool { return len(p.ask("query", url.Values{"query": {query}})) > 0 })
}

// ask returns each series' value, or the sum of its points.
func (p *promServer) ask(endpoint string, parameters url.Values) promAnswer {
	p.t.Helper()
	response, err := harness.Fetch(http.MethodGet, p.url+"/api/v1/"+endpoint+"?"+parameters.Encode(), "", nil)
	var body struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  []any
				Values [][]any
			}
		}
	}
	if err != nil || response.Status != http.StatusOK || json.Unmarshal([]byte(response.Body), &body) != nil {
		p.t.Fatalf("%s: %s (%v)", parameters.Get("query"), response.Body, err)
	}
	answer := promAnswer{}
	for _, series := range body.Data.Result {
		var key []string
		for _, label := range slices.Sorted(maps.Keys(series.Metric)) {
			key = append(key, series.Metric[label])
		}
		if series.Value != nil {
			series.Values = [][]any{series.Value}
		}
		for _, point := range series.Values {
			value, _ := strconv.ParseFloat(point[1].(string), 64)
			answer[strings.Join(key, " ")] += value
		}
	}
	return answer
}

// dashboard asks each panel's query as Grafana would, and sums a graph's bars.
func (p *promServer) dashboard() map[string]promAnswer {
	p.t.Helper()
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	promDecode(p.t, "deploy/grafana/dashboard.json", &dashboard)
	variables := strings.NewReplacer("$agent", ".*", "$__range_s", "86400", "$__range", "1d", "$__interval_ms", "2000", "$__interval", "2s")
	answers := map[string]promAnswer{}
	for _, panel := range dashboard.Panels {
		expr := panel.Targets[0].Expr
		endpoint, parameters := "query", url.Values{"query": {variables.Replace(expr)}}
		if strings.Contains(expr, "$__interval") {
			endpoint = "query_range"
			parameters.Set("start", fmt.Sprint(p.started.Unix()))
			parameters.Set("end", fmt.Sprint(time.Now().Unix()+3))
			parameters.Set("step", "2")
		}
		answers[panel.Title] = p.ask(endpoint, parameters)
	}
	return answers
}

// promBilled names the panels for each kind of dollar.
var promBilled = map[usage.Billing]struct{ total, overTime string }{
	usage.Subscription: {"Subscription use at API prices", "Subscription use over time, at API prices"},
	usage.Metered:      {"Metered spend", "Metered spend over time"},
}

// isEmpty says that Prometheus drops a label with this value.
func isEmpty(value string) bool { return value == "" }

// promExpected is what the panels that sum the ledger should show.
func promExpected(events []usage.Event) map[string]promAnswer {
	want := map[string]promAnswer{
		"Metered spend": {"": 0}, "Unknown billing at API prices": {"": 0}, "Unpriced tokens": {"": 0}, "Runs in flight": {"": 0},
		"Metered spend over time": {}, "Skips for the reserve": {}, "Failures by agent and reason": {},
	}
	add := func(panel string, amount float64, key ...string) {
		if want[panel] == nil {
			want[panel] = promAnswer{}
		}
		if amount > 0 {
			want[panel][strings.Join(key, " ")] += amount
		}
	}
	for _, e := range events {
		add("Runs", 1)
		add("Runs by agent, model and effort", 1, slices.DeleteFunc([]string{e.AgentID, e.Effort, e.Model, string(e.Outcome)}, isEmpty)...)
		add("Mean run duration", float64(e.DurationMs)/1000/float64(len(events)), e.AgentID)
		if e.Outcome == usage.Failed {
			add("Failures by agent and reason", 1, e.AgentID, e.Reason)
		}
		if e.Fallback {
			add("Runs that fell back", 1)
			add("Fallbacks by agent and reason", 1, e.AgentID, e.Hops[0].Name, e.FallbackReason, e.Hop)
		}
		for _, hop := range e.Hops {
			if hop.Reason == "reserved" {
				add("Skips for the reserve", 1, hop.Account, e.AgentID, hop.Name)
			}
			for _, row := range hop.Usage {
				add("Subscription and metered dollars by agent and model", row.CostUSD.Float(), e.AgentID, string(hop.Billing), row.Model)
				add(promBilled[hop.Billing].total, row.CostUSD.Float())
				add(promBilled[hop.Billing].overTime, row.CostUSD.Float(), row.Model)
				if row.Unpriced {
					add("Unpriced tokens", float64(row.Tokens().Total()))
				}
				for kind, count := range map[string]int64{"input": row.InputTokens, "output": row.OutputTokens, "cache_read": row.CacheReadTokens, "cache_creation": row.CacheCreationTokens} {
					add("Tokens over time", float64(count), kind)
					add("Tokens by agent and model", float64(count), e.AgentID, row.Model, kind)
				}
			}
		}
	}
	return want
}

func TestPrometheusAnswersEqualTheLedger(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.UseAPIKeys()
	w.LLM(harness.Map{
		"provider": "claude-cli", "model": "claude-opus-5-5", "fallbackProviders": []string{"codex-cli", "anthropic"},
		"providers": harness.Map{"codex-cli": harness.Map{"model": "gpt-6.1-sol", "account": "pro"}},
		"account":   "max", "profiles": harness.Map{"thrifty": harness.Map{"provider": "codex-cli", "quotaReserve": 1, "fallbackProviders": []string{}}},
	})
	hold := make(chan struct{})
	w.API.Script(standin.Anthropic, standin.Shell("true"), standin.Fail(standin.Quota))
	w.API.Script(standin.OpenAI, standin.Step{Text: "Done.", QuotaUsed: 0.95, Hold: hold}, standin.Step{Text: "Done.", QuotaUsed: 0.95, Forever: true})
	p, first := promStart(t, w), w.Serve()
	p.watch(first)
	equalsLedger := func(when string, s *harness.Server, runs int) {
		t.Helper()
		p.awaitScrape(s)
		got, events := p.dashboard(), w.Ledger()
		want := promExpected(events)
		want["Outbox"] = promAnswer{harness.AgentID: 0}
		want["Quota used"] = promAnswer{"max five_hour": 1, "pro five_hour": 0.95}
		want["Quota used by hop"] = promAnswer{harness.AgentID + " claude-cli five_hour": 1, harness.AgentID + " codex-cli five_hour": 0.95}
		want["Runs out in"] = promAnswer{"max five_hour": 0}
		for panel, series := range map[string]string{
			"Cooldowns": harness.AgentID + " claude-cli", "Resets in": "pro five_hour", "Age of the reading": "pro five_hour",
			"Run duration, 95th percentile": harness.AgentID,
		} {
			if seconds := got[panel][series]; seconds <= 0 || seconds > 3600 {
				t.Errorf("%s: %s is %v", when, panel, got[panel])
			}
			delete(got, panel)
		}
		if len(events) != runs {
			t.Errorf("%s: %d runs, want %d", when, len(events), runs)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-12)); diff != "" {
			t.Errorf("%s (-ledger +Prometheus):\n%s", when, diff)
		}
	}

	ended := make(chan error, 1)
	go func() {
		_, err := harness.Fetch(http.MethodPost, first.URL+"/v1/runs", first.Token, harness.Map{"prompt": "Fall back."})
		ended <- err
	}()
	p.Await("a run in flight", func() bool { return p.dashboard()["Runs in flight"][""] == 1 })
	close(hold)
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	equalsLedger("after a fallback", first, 1)
	promtool(t, first.Metrics(), "check", "metrics")
	// With one pod, a query that knows nothing of the ledger label is right too.
	plain := p.ask("query", url.Values{"query": {"sum by (agent, model, type) (launcher_tokens_total) > 0"}})
	if diff := cmp.Diff(promExpected(w.Ledger())["Tokens by agent and model"], plain); diff != "" {
		t.Errorf("a plain sum (-ledger +Prometheus):\n%s", diff)
	}

	first.Signal(syscall.SIGTERM).Exits(0)
	w.Run("While no pod is up.").Exits(0)
	second, twin := w.Serve(), w.Serve()
	p.watch(second)
	p.watch(twin)
	p.awaitScrape(twin)
	equalsLedger("after a restart as two pods", second, 2)

	w.API.Script(standin.Anthropic)
	w.Run("Metered.", "--provider", "anthropic").Exits(0)
	w.Run("Unpriced.", "--provider", "anthropic", "--model", "claude-unlisted-1").Exits(0)
	w.Run("Held back.", "--profile", "thrifty").Exits(75)
	equalsLedger("after runs beside it", second, 5)
	promtool(t, w.Launcher("metrics").Exits(0).Stdout(), "check", "metrics")

	want := promAnswer{"LauncherMeteredSpend": 1, "LauncherUnpricedTokens": 1, "LauncherQuotaNearlyUsed": 1, "LauncherChainExhausted": 1}
	p.Await(fmt.Sprint("these alerts alone: ", want), func() bool {
		return maps.Equal(want, p.ask("query", url.Values{"query": {"group by (alertname) (ALERTS)"}}))
	})
}
