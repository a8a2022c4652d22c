package serve

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestDeviceLogin(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol", "authMode": "device-auth"})
	w.LogOutCodex()
	s := startServer(t, w)
	const path = "/v1/providers/codex-cli/login"
	awaitStatus := func(want string) (hop harness.Map) {
		t.Helper()
		s.Await(want, func() bool {
			hop = s.expect(200, "GET", "/v1/providers", nil)["providers"].([]any)[0].(harness.Map)
			return hop["status"] == want
		})
		return hop
	}
	awaitStatus("auth_required")

	responses, failures := make([]harness.Response, 4), make([]error, 4)
	var calls sync.WaitGroup
	for i := range responses {
		calls.Go(func() { responses[i], failures[i] = harness.Fetch(http.MethodPost, s.URL+path, s.Token, nil) })
	}
	calls.Wait()
	for i, response := range responses {
		must(t, failures[i])
		login := s.check(200, "POST", path, response)
		if login["status"] != "auth_in_progress" || login["code"] == nil || login["url"] == nil || response.Body != responses[0].Body {
			t.Errorf("caller %d got %v, want the one shared code", i, login)
		}
	}
	if codes := w.API.Accounts.Counts().Codes; codes != 1 {
		t.Errorf("%d codes were issued, want 1", codes)
	}
	awaitStatus("auth_in_progress")

	for _, want := range []bool{true, false} {
		if got := s.expect(200, "DELETE", path, nil)["aborted"]; got != want {
			t.Errorf("aborted is %v, want %t", got, want)
		}
	}
	w.AssertNothingLeft()

	s.expect(200, "POST", path, nil)
	w.API.Accounts.Deny()
	if details := awaitStatus("auth_required")["details"].(string); !strings.Contains(details, "last login failed") {
		t.Errorf("details %q do not tell of the denied login", details)
	}

	s.expect(200, "POST", path, nil)
	w.API.Accounts.Approve("new-account")
	awaitStatus("authenticated")
	login := w.Read(w.CodexHome + "/auth.json")
	s.run(harness.Map{"prompt": "Do it."})
	if sent := w.MainRequests(); len(sent) != 1 || !strings.Contains(login, sent[0].Credential) {
		t.Errorf("the run did not use the new login")
	}

	statuses := []any{s.expect(200, "POST", path, nil)["status"], s.expect(200, "POST", path, harness.Map{"replace": true})["status"]}
	if !slices.Equal(statuses, []any{"authenticated", "auth_in_progress"}) {
		t.Errorf("statuses %v, want a working login kept unless replace is set", statuses)
	}
	s.Signal(syscall.SIGTERM).Exits(0)
	w.AssertNothingLeft()
}

func TestLoginTakesAProviderAndNeedsNoConfig(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LogOutCodex()
	const path = "/v1/providers/codex-cli/login"
	bare := startServer(t, w)
	if status := bare.expect(200, "POST", path, nil)["status"]; status != "auth_in_progress" {
		t.Errorf("with no config, the status is %v", status)
	}
	bare.Signal(syscall.SIGTERM).Exits(0)

	w.LLM(harness.Map{"provider": "spare", "model": "gpt-6.1-sol", "providers": harness.Map{"spare": harness.Map{"provider": "codex-cli"}}})
	s := startServer(t, w)
	s.expect(200, "POST", path, nil)
	if aborted := s.expect(200, "DELETE", "/v1/providers/Spare/login", nil)["aborted"]; aborted != true {
		t.Error("a hop and its provider do not share a login")
	}
}
