package serve

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestTwelveRequestsMakeOneRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	release := holdReply(w, "Once.")
	s := startServer(t, w, "--max-runs", "1")
	request := harness.Map{"prompt": "Do it.", "runId": "acme/shop#42"}

	responses, failures := make([]harness.Response, 12), make([]error, 12)
	var calls sync.WaitGroup
	for i := range responses {
		calls.Go(func() { responses[i], failures[i] = harness.Fetch(http.MethodPost, s.URL+"/v1/runs", s.Token, request) })
	}
	awaitModelCall(w)
	const path = "/v1/runs/acme%2Fshop%2342"
	if state := s.expect(200, "GET", path, nil); state["state"] != "running" {
		t.Errorf("state %v, want running", state)
	}
	s.refuse(409, "POST", "/v1/runs", harness.Map{"prompt": "Another.", "runId": "acme/shop#42"}, "prompt")
	s.refuse(429, "POST", "/v1/runs", harness.Map{"prompt": "One too many."}, "--max-runs")
	if got := metricValue(t, s.Metrics(), "launcher_runs_in_flight"); got != 1 {
		t.Errorf("%v runs in flight, want 1", got)
	}
	release()
	calls.Wait()

	event := w.Ledger()[0]
	same := func(result harness.Result) {
		t.Helper()
		if result.Text != "Once." || result.Event.EventID != event.EventID {
			t.Errorf("got %q and event %s, want the one run's", result.Text, result.Event.EventID)
		}
	}
	for i, response := range responses {
		must(t, failures[i])
		same(decodeResult(t, s.check(200, "POST", "/v1/runs", response)))
	}

	s.Signal(syscall.SIGTERM).Exits(0)
	s = startServer(t, w)
	same(s.run(request))
	same(s.stream(request).result())
	same(s.result("GET", path, nil))
	same(s.result("DELETE", path, nil))
	s.refuse(409, "POST", "/v1/runs", harness.Map{"prompt": "Another.", "runId": "acme/shop#42"}, "prompt")
	if calls, events, posts := len(w.MainRequests()), len(w.Ledger()), len(w.Delivered()); calls != 1 || events != 1 || posts != 1 {
		t.Errorf("%d model calls, %d events and %d deliveries, want one of each", calls, events, posts)
	}
	w.AssertExact(event, w.API.Requests())
}

func TestStreamsAFallbackAndReportsTheQuota(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{
		"provider": "claude-cli", "model": "claude-opus-5-5", "fallbackProviders": []string{"codex-cli"},
		"providers": harness.Map{"codex-cli": harness.Map{"model": "gpt-6.1-sol"}},
	})
	reset := time.Now().Add(2 * time.Hour).Truncate(time.Second)
	w.API.Script(standin.Anthropic, standin.Step{Fault: standin.Quota, ResetAt: reset, Forever: true})
	w.API.Script(standin.OpenAI, standin.Step{Text: "From Codex.", QuotaUsed: 0.4})
	s := startServer(t, w)
	if got := metricValue(t, s.Metrics(), "launcher_runs_total", `hop="codex-cli"`); got != 0 {
		t.Errorf("a configured hop starts at %v", got)
	}

	stream := s.stream(harness.Map{"prompt": "Do it."})
	result := stream.result()
	steps := slices.DeleteFunc(stream.seen, func(kind string) bool { return kind != "CLI_STARTED" && kind != "PROVIDER_FALLBACK" })
	if result.Text != "From Codex." || !slices.Equal(steps, []string{"CLI_STARTED", "PROVIDER_FALLBACK", "CLI_STARTED"}) {
		t.Errorf("got %q after %v", result.Text, steps)
	}

	hops := s.expect(200, "GET", "/v1/providers", nil)["providers"].([]any)
	claude, codex := hops[0].(harness.Map), hops[1].(harness.Map)
	if claude["status"] != "cooldown" || claude["cooldownUntil"] != reset.UTC().Format(time.RFC3339) || claude["active"] != false {
		t.Errorf("Claude is %v, want a cooldown until %v", claude, reset)
	}
	if codex["status"] != "authenticated" || codex["active"] != true || len(codex["quota"].([]any)) == 0 {
		t.Errorf("Codex is %v, want it authenticated and active, with a quota", codex)
	}

	for _, exposition := range []string{s.Metrics(), w.Launcher("metrics").Exits(0).Stdout()} {
		want := func(value float64, name string, labels ...string) {
			t.Helper()
			if got := metricValue(t, exposition, "launcher_"+name, append(labels, `agent="`+harness.AgentID+`"`)...); got != value {
				t.Errorf("%s%v is %v, want %v", name, labels, got, value)
			}
		}
		want(1, "fallbacks_total", `from="claude-cli"`, `to="codex-cli"`, `reason="quota"`)
		want(result.Event.CostUSD.Float(), "cost_usd_total", `model="gpt-6.1-sol"`)
		want(float64(reset.Unix()), "cooldown_until_timestamp_seconds", `hop="claude-cli"`)
		want(0.4, "quota_used_ratio", `hop="codex-cli"`, `window="five_hour"`)
		want(1, "build_info")
	}
}

func TestRequestFieldsReachTheRun(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{
		"provider": "claude-cli", "model": "claude-opus-5-5",
		"profiles":   harness.Map{"deep": harness.Map{"effort": "xhigh"}},
		"escalation": []harness.Map{{"fromRound": 3, "profile": "deep"}},
	})
	w.Write("elsewhere/.keep", "")
	w.API.Script(standin.Anthropic, standin.Shell(`echo "$GREETING" > seen`), standin.Reply("Seen."))
	s := startServer(t, w)
	request := harness.Map{
		"prompt": "Look.", "systemPrompt": "You are terse.", "history": []harness.Map{{"role": "user", "content": "Earlier words."}},
		"model": "claude-sonnet-5-5", "round": 3, "task": "shop-42", "wait": true, "noFallback": true,
		"workdir": w.Path("elsewhere"), "env": harness.Map{"GREETING": "hello"},
		"repo": "acme/shop", "issueNumber": 42, "category": "review", "runLabels": harness.Map{"team": "web"},
	}
	planned := s.expect(200, "POST", "/v1/plan", request)["hops"].([]any)[0].(harness.Map)
	if planned["model"] != "claude-sonnet-5-5" || planned["effort"] != "xhigh" || len(w.API.Requests()) != 0 {
		t.Errorf("the plan is %v after %d requests", planned, len(w.API.Requests()))
	}

	e := s.run(request).Event
	if e.Profile != "deep" || e.Task != "shop-42" || e.Repo != "acme/shop" || e.IssueNumber != 42 || e.Category != "review" || e.RunLabels["team"] != "web" {
		t.Errorf("the event lacks the request's fields: %+v", e)
	}
	sent := w.MainRequests()[0]
	if sent.Model != "claude-sonnet-5-5" || sent.Effort != "xhigh" || !strings.Contains(sent.System, "You are terse.") || !strings.Contains(string(sent.Body), "Earlier words.") {
		t.Errorf("the model got %s at %s, with system prompt %q", sent.Model, sent.Effort, sent.System)
	}
	if seen := w.Read("elsewhere/seen"); seen != "hello\n" {
		t.Errorf("the tool saw %q", seen)
	}
}

func TestHangingUpCancelsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	release := holdReply(w, "Still done.")
	s := startServer(t, w)
	request := harness.Map{"prompt": "Do it.", "runId": "r1"}
	first := s.stream(request)
	awaitModelCall(w)
	must(t, first.response.Body.Close())

	rejoined := s.stream(request)
	rejoined.until("CLI_STARTED")
	release()
	if result := rejoined.result(); result.Text != "Still done." || len(w.MainRequests()) != 1 {
		t.Errorf("got %+v after %d model calls", result, len(w.MainRequests()))
	}
}

func TestCancel(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.API.Script(standin.Anthropic, standin.Shell("touch started; sleep 600"))
	s := startServer(t, w)
	stream := s.stream(harness.Map{"prompt": "Do it.", "runId": "r1"})
	s.Await("the tool", func() bool { return w.Exists("work/started") })

	event := s.result("DELETE", "/v1/runs/r1", nil).Event
	w.AssertNothingLeft()
	if event.Outcome != usage.Canceled || stream.result().Event.EventID != event.EventID {
		t.Errorf("outcome %s, want one canceled run for both callers", event.Outcome)
	}
	w.AssertTokens(event, w.API.Requests())
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Env["LAUNCHER_API_TOKEN"] = ""
	s := startServer(t, w)
	if info, err := os.Stat(w.State + "/token"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the token file is %v (%v), want mode 0600", info, err)
	}

	for route, item := range s.spec["paths"].(harness.Map) {
		for method := range item.(harness.Map) {
			if method == "parameters" {
				continue
			}
			method, path := strings.ToUpper(method), strings.NewReplacer("{", "", "}", "").Replace(route)
			for _, token := range []string{"", "wrong", s.Token + "x"} {
				response, err := harness.Fetch(method, s.URL+path, token, nil)
				must(t, err)
				s.check(401, method, path, response)
			}
			if response, err := harness.Fetch(method, s.MetricsURL+path, s.Token, nil); err != nil || response.Status != 404 {
				t.Errorf("the metrics port answers %s %s with %d (%v)", method, path, response.Status, err)
			}
		}
	}

	for body, cause := range map[string]string{
		``:                                       "prompt",
		`{"prompt":`:                             "JSON",
		`["a"]`:                                  "object",
		`{"prompt":"a"} {}`:                      "JSON",
		`{"prompt":"a","promt":"b"}`:             "promt",
		`{"prompt":"a","issueNumber":"many"}`:    "issueNumber",
		`{"prompt":"a","effort":"extreme"}`:      "extreme",
		`{"prompt":"a","profile":"absent"}`:      "absent",
		`{"prompt":"a","workdir":"/no/such"}`:    "/no/such",
		`{"prompt":"a","env":{"A=B":"c"}}`:       "A=B",
		`{"prompt":"a","cliArgs":["--verbose"]}`: "cliArgs",
	} {
		s.refuse(400, "POST", "/v1/runs", body, cause)
	}
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", "OPENAI_API_KEY", "LAUNCHER_MODEL"} {
		s.refuse(400, "POST", "/v1/runs", harness.Map{"prompt": "a", "env": harness.Map{name: "x"}}, name)
	}
	s.refuse(400, "POST", "/v1/plan", harness.Map{"provider": "absent"}, "absent")
	s.refuse(413, "POST", "/v1/runs", `{"prompt":"`+strings.Repeat("a", 32<<20)+`"}`, "32 MiB")
	s.refuse(404, "GET", "/v1/runs/absent", nil, "absent")
	s.refuse(404, "DELETE", "/v1/runs/absent", nil, "absent")
	s.refuse(404, "POST", "/v1/providers/absent/login", nil, "absent")
	s.refuse(400, "POST", "/v1/providers/claude-cli/login", nil, "claude-cli")
	if len(w.Ledger()) != 0 || len(w.API.Requests()) != 0 || strings.Contains(s.Stderr(), s.Token) {
		t.Error("a refused request left an event or a model call, or the token is in the log")
	}
}

func TestAWaitingRunWakesWhenItsCooldownIsCleared(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.API.Script(standin.Anthropic, standin.Step{Fault: standin.Quota}, standin.Reply("Back.")) // the quota is gone for an hour
	s := startServer(t, w, "--max-runs", "1")
	s.run(harness.Map{"prompt": "Use it up."})
	waiting := s.stream(harness.Map{"prompt": "Wait.", "wait": true})
	if exhausted := waiting.until("PROVIDER_EXHAUSTED"); exhausted["waiting"] != true {
		t.Fatalf("the run does not wait: %v", exhausted)
	}

	w.Launcher("cooldown", "clear").Exits(0)
	if result := waiting.result(); result.Text != "Back." {
		t.Errorf("the reply is %q, and the error %q", result.Text, result.Error)
	}
}

func TestAnEnvThatNoProcessCouldBeGivenIsRefused(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	s := startServer(t, w)
	// Each variable is within its own limit; together they are over what the system passes to a program.
	env := harness.Map{}
	for i := range 40 {
		env[fmt.Sprint("V", i)] = strings.Repeat("x", 65000)
	}
	s.refuse(http.StatusBadRequest, http.MethodPost, "/v1/runs", harness.Map{"prompt": "Do it.", "env": env}, "env")
	if events := w.Ledger(); len(events) != 0 {
		t.Errorf("a refused request has events: %+v", events)
	}
}
