package codex

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// startLogin starts a login and waits until it shows the code.
func startLogin(w *harness.World, code string, flags ...string) *harness.Process {
	w.T.Helper()
	login := w.Start(append([]string{"login", "codex-cli"}, flags...)...)
	login.Await("the code "+code, func() bool { return strings.Contains(login.Stdout(), code) })
	return login
}

func assertAccount(w *harness.World, account string) {
	w.T.Helper()
	if _, requests := exactRun(w); requests[0].Credential != standin.ChatGPTToken(account) {
		w.T.Errorf("the run did not use the login of %s", account)
	}
}

func TestLoginIsSharedUsedAndThenLeftAlone(t *testing.T) {
	w := newWorld(t, harness.Map{"authMode": "device-auth"})
	w.LogOutCodex()
	first := startLogin(w, "ABCD-00001")
	second := startLogin(w, "ABCD-00001")

	w.API.Accounts.Approve("new")

	if second.Exits(0); !strings.Contains(first.Exits(0).Stdout(), w.API.URL+"/codex/device\n") {
		t.Errorf("no address in %q", first.Stdout())
	}
	assertAccount(w, "new")
	again := w.Launcher("login", "codex-cli").Exits(0).Stdout()
	if counts := w.API.Accounts.Counts(); !strings.Contains(again, "already logged in") || counts != (standin.AccountCounts{Codes: 1, Logins: 1}) {
		t.Errorf("a later login said %q, after %+v", again, counts)
	}
}

func TestLoginKeepsTheOldOneUntilTheNewOneWorks(t *testing.T) {
	w := newWorld(t, nil)
	old := w.Read(w.CodexHome + "/auth.json")

	aborted := startLogin(w, "ABCD-00001", "--force")
	joined := startLogin(w, "ABCD-00001", "--force")
	aborted.Signal(syscall.SIGINT).Exits(128 + int(syscall.SIGINT))
	joined.Exits(1)

	denied := startLogin(w, "ABCD-00002", "--force")
	w.API.Accounts.Deny()
	denied.Exits(1)

	if w.Read(w.CodexHome+"/auth.json") != old || w.API.Accounts.Counts().Revocations > 0 {
		t.Fatalf("the old login was touched: %+v", w.API.Accounts.Counts())
	}
	approved := startLogin(w, "ABCD-00003", "--force")
	w.API.Accounts.Approve("new")
	approved.Exits(0)
	assertAccount(w, "new")
}

func TestLoginReplacesOneThatCannotBeRefreshed(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Accounts.Expire()
	w.API.Script(standin.OpenAI, standin.Fail(standin.Unauthorized))
	if reason := w.Run("Work.").Exits(1).Result().Event.Reason; reason != "auth" {
		t.Fatalf("the run failed with %q", reason)
	}
	server := w.Serve()
	harness.AssertContains(t, server.Call("GET", "/v1/providers", nil).Body, `"auth_required"`, "could not be refreshed")

	login := startLogin(w, "ABCD-00001")
	w.API.Accounts.Approve("new")

	login.Exits(0)
	harness.AssertContains(t, server.Call("GET", "/v1/providers", nil).Body, `"authenticated"`)
}

func TestLoginThatWorksAgainIsLeftAlone(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Accounts.Expire()
	var recovered atomic.Bool
	w.API.Decide(func(standin.Request) (standin.Step, bool) {
		return standin.Fail(standin.Unauthorized), !recovered.Load()
	})
	w.Run("Work.").Exits(1)
	harness.AssertContains(t, w.Launcher("doctor").Exits(1).Stdout(), "could not be refreshed")

	recovered.Store(true)
	w.Run("Work.").Exits(0)

	harness.AssertContains(t, w.Launcher("login", "codex-cli").Exits(0).Stdout(), "already logged in")
}

func TestLoginSaysThatAStoredKeyIsNoLoginOfThisHop(t *testing.T) {
	w := newWorld(t, harness.Map{"authMode": "device-auth"})
	w.Write(w.CodexHome+"/auth.json", `{"auth_mode":"apikey","OPENAI_API_KEY":"sk-dummy-stored"}`)
	harness.AssertContains(t, w.Launcher("login", "codex-cli").Exits(1).Stderr(), "holds an API key", "--force")
	harness.AssertContains(t, w.Read(w.CodexHome+"/auth.json"), "sk-dummy-stored")
}

func TestLoginReplacesADamagedFile(t *testing.T) {
	w := newWorld(t, nil)
	w.Write(w.CodexHome+"/auth.json", `{"auth_mode":"chat`)
	if said := w.Launcher("doctor").Stdout(); !strings.Contains(said, "cannot be read as a login") {
		t.Errorf("doctor said %s", said)
	}

	login := startLogin(w, "ABCD-00001")
	w.API.Accounts.Approve("new")

	login.Exits(0)
}

func TestLoginNeedsNoConfigButAHopThatHasOne(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Launcher("login", "codex-cli").Exits(0)
	for hop, want := range map[string]string{"claude-cli": "has no device login", "nope": "neither a hop"} {
		if said := w.Launcher("login", hop).Exits(2).Stderr(); !strings.Contains(said, want) {
			t.Errorf("login %s said %q", hop, said)
		}
	}
}
