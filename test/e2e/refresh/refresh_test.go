package refresh

import (
	"encoding/base64"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

const (
	loginToken = "sk-ant-oat01-dummy-full-login"
	claudeFile = "home/.claude/.credentials.json"
	codexFile  = "home/.codex/auth.json"
)

// world has a full login for each CLI, and no way out but to the stand-in.
type world struct {
	*harness.World
	proxy *standin.Proxy
	reset time.Time
}

func newWorld(t *testing.T) world {
	t.Parallel()
	w := world{World: harness.New(t), reset: time.Now().Add(time.Hour).Truncate(time.Second)}
	var err error
	if w.proxy, err = w.API.NewProxy(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.proxy.Close)
	w.Env["HTTPS_PROXY"], w.Env["NO_PROXY"], w.Env["NODE_EXTRA_CA_CERTS"] = w.proxy.URL, "127.0.0.1", w.Write("ca.pem", w.proxy.CA)
	w.LogOutClaude()
	w.Write(claudeFile, `{"claudeAiOauth":{"accessToken":"`+loginToken+`","refreshToken":"sk-ant-ort01-dummy","expiresAt":4102444800000,`+
		`"scopes":["user:inference","user:profile"],"subscriptionType":"max"}}`)
	w.Write("home/.claude.json", `{"oauthAccount":{"accountUuid":"a","organizationUuid":"o"}}`)
	return w
}

func (w world) configure(hops harness.Map) {
	names := slices.Sorted(maps.Keys(hops))
	w.LLM(harness.Map{"provider": names[0], "fallbackProviders": names[1:], "providers": hops})
}

// refresh returns the use of each account's windows, and the warnings.
func (w world) refresh() (used map[string]float64, problems string) {
	w.T.Helper()
	var report struct {
		Windows []struct {
			Account, Window string
			UsedRatio       float64
			ResetsAt        time.Time
		}
	}
	command := w.Launcher("quota", "--refresh", "--output", "json").Exits(0)
	command.Decode(&report)
	used = map[string]float64{}
	for _, window := range report.Windows {
		used[window.Account+" "+window.Window] = window.UsedRatio
		if !window.ResetsAt.Equal(w.reset) {
			w.T.Errorf("%+v, want a reset at %s", window, w.reset)
		}
	}
	return used, command.Stderr()
}

// assertHarmless checks all that asking must not do.
func (w world) assertHarmless(ask func()) {
	w.T.Helper()
	logins := w.Read(claudeFile) + w.Read(codexFile)
	ask()
	if logins != w.Read(claudeFile)+w.Read(codexFile) || w.API.Accounts.Counts() != (standin.AccountCounts{}) || len(w.API.Requests()) > 0 {
		w.T.Errorf("a login changed or a model was called: %+v, %d calls", w.API.Accounts.Counts(), len(w.API.Requests()))
	}
	for _, target := range w.proxy.Seen() {
		if !strings.HasPrefix(target, "api.anthropic.com/api/") || strings.Contains(target, "event") {
			w.T.Errorf("a renewal or telemetry went to %s", target)
		}
	}
	w.AssertNothingLeft()
}

func TestEachAccountIsAskedOnce(t *testing.T) {
	t.Parallel()
	for _, version := range harness.Claudes() {
		t.Run(version.String(), func(t *testing.T) {
			w := newWorld(t)
			w.UseClaude(version)
			w.configure(harness.Map{
				"claude-cli":  harness.Map{"model": "claude-opus-5-5", "account": "max"},
				"claude-tmux": harness.Map{"model": "claude-opus-5-5", "account": "max"},
				"codex-cli":   harness.Map{"model": "gpt-6.1-sol", "account": "pro"},
			})
			for round, used := range []int{12, 13} { // the second answer must not come from a CLI's cache
				w.API.Plans.Set(standin.PlanUse{FiveHour: used, Week: 34, ModelWeek: 56, ResetAt: w.reset})
				w.assertHarmless(func() {
					got, problems := w.refresh()
					want := map[string]float64{
						"max five_hour": float64(used) / 100, "max seven_day": 0.34, "max seven_day_opus": 0.56,
						"pro five_hour": float64(used) / 100, "pro seven_day": 0.34, "pro seven_day_gpt-5.5": 0.56,
					}
					if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" || problems != "" {
						t.Errorf("%s(-served +shown):\n%s", problems, diff)
					}
				})
				want := []string{standin.ChatGPTToken(harness.CodexAccount), loginToken}
				if diff := cmp.Diff(want, w.API.Plans.Askers()[2*round:], cmpopts.SortSlices(strings.Compare)); diff != "" {
					t.Errorf("requests (-want +got):\n%s", diff)
				}
			}
		})
	}
}

func TestEachHopThatCannotAnswerSaysWhy(t *testing.T) {
	w := newWorld(t)
	w.UseAPIKeys()
	w.API.Plans.Set(standin.PlanUse{Refuse: http.StatusUnauthorized})
	w.configure(harness.Map{
		"anthropic":  harness.Map{"model": "claude-opus-5-5"},
		"claude-cli": harness.Map{"model": "claude-opus-5-5"},
		"codex-cli":  harness.Map{"model": "gpt-6.1-sol"},
		"key":        harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol", "authMode": "api-key"},
		"token":      harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5", "env": harness.Map{"CLAUDE_CODE_OAUTH_TOKEN": harness.ClaudeToken}},
	})
	w.assertHarmless(func() {
		got, problems := w.refresh()
		for hop, why := range map[string]string{
			"anthropic": "without a model call", "claude-cli": "no answer from Anthropic", "codex-cli": "its login was refused",
			"key": "only a ChatGPT login", "token": "only on a full login",
		} {
			if !regexp.MustCompile(`(?m)\b` + hop + `: .*` + why).MatchString(problems) {
				t.Errorf("no word that %s has %q in:\n%s", hop, why, problems)
			}
		}
		if len(got) > 0 || strings.Contains(problems, "dummy") {
			t.Errorf("readings %v, or a credential in:\n%s", got, problems)
		}
	})
}

func TestAnExpiredLoginIsNeitherUsedNorRenewed(t *testing.T) {
	w := newWorld(t)
	w.Write(claudeFile, strings.Replace(w.Read(claudeFile), "4102444800000", "1000000000000", 1))
	expired := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":1000000000}`)) + ".unsigned"
	w.Write(codexFile, strings.Replace(w.Read(codexFile), `"access_token":"`+standin.ChatGPTToken(harness.CodexAccount), `"access_token":"`+expired, 1))
	w.assertHarmless(func() {
		got, problems := w.refresh()
		harness.AssertContains(t, problems, "claude-cli: its login has expired", "codex-cli: its login has expired")
		if len(got) > 0 || len(w.API.Plans.Askers()) > 0 {
			t.Errorf("%v from %d requests", got, len(w.API.Plans.Askers()))
		}
	})
}

func TestWithNoConfigBothCLIsAreAsked(t *testing.T) {
	w := newWorld(t)
	w.API.Plans.Set(standin.PlanUse{FiveHour: 12, ResetAt: w.reset})
	w.assertHarmless(func() {
		if got, problems := w.refresh(); len(got) != 6 || problems != "" || len(w.API.Plans.Askers()) != 2 {
			t.Errorf("%v from %d requests: %s", got, len(w.API.Plans.Askers()), problems)
		}
	})
	w.Launcher("quota", "--config", "character.json").Exits(2)
}

func TestASignalLeavesNoCopyOfTheLogin(t *testing.T) {
	w := newWorld(t)
	frozen := w.Write("frozen", "#!/bin/sh\n[ \"$1\" = -p ] || exit 0\n: >"+w.Path("asked")+"\nexec sleep 600\n")
	w.configure(harness.Map{"claude-cli": harness.Map{"model": "claude-opus-5-5", "command": frozen}})
	w.assertHarmless(func() {
		command := w.Start("quota", "--refresh")
		command.Await("the question", func() bool { return w.Exists("asked") })
		command.Signal(syscall.SIGINT).Exits(130)
	})
}
