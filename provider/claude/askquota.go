package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/usage"
)

// quotaQuestion comes with no prompt, so no model is called.
const quotaQuestion = `{"type":"control_request","request_id":"1","request":{"subtype":"get_usage","skip_behaviors":true}}` + "\n"

// lentLogin is a login without its refresh token, which a CLI can neither renew nor spoil.
type lentLogin struct {
	Login struct {
		AccessToken  string   `json:"accessToken"`
		ExpiresAt    float64  `json:"expiresAt,omitempty"`
		Scopes       []string `json:"scopes"`
		Subscription string   `json:"subscriptionType,omitempty"`
	} `json:"claudeAiOauth"`
}

func (cli) AskQuota(ctx context.Context, request provider.Request) ([]provider.QuotaWindow, error) {
	l, ready := cli{}.screen(request)
	if l == nil {
		return nil, errors.New(ready.Obstacle.Message)
	}
	login, err := l.lendLogin(ready)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.env.Get("TMPDIR"), "launcher-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	spec, err := l.prepareQuestion(dir, login)
	if err != nil {
		return nil, err
	}
	output, err := l.ask(ctx, spec)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("asking Claude Code: %w", err))
	}
	return l.readQuotaAnswer(output)
}

func (l *launch) lendLogin(ready provider.Readiness) (lent lentLogin, err error) {
	const fromRuns = "; its readings come from runs"
	switch source := cmp.Or(ready.Credential, keychain); {
	case source == keychain:
		return lent, errors.New("its login is in the Keychain, where asking could change it" + fromRuns)
	case ready.Billing != usage.Subscription:
		return lent, fmt.Errorf("it spends %s, and only a subscription has a quota to ask for", source)
	case source != l.loginFile():
		return lent, fmt.Errorf("it spends %s, and Claude Code asks only on a full login (`claude auth login`)"+fromRuns, source)
	}
	if err := readOptional(l.loginFile(), &lent); err != nil {
		return lent, err
	}
	if !slices.Contains(lent.Login.Scopes, "user:profile") {
		return lent, errors.New("its login lacks the scope user:profile, which `claude auth login` gives" + fromRuns)
	}
	if expiry := epoch(lent.Login.ExpiresAt / 1000); !expiry.IsZero() && expiry.Before(time.Now()) {
		return lent, errors.New("its login has expired; the next run renews it")
	}
	return lent, nil
}

// prepareQuestion gives the CLI a home of its own, which also holds no earlier answer for it to repeat.
func (l *launch) prepareQuestion(dir string, login lentLogin) (proc.Spec, error) {
	configDir := filepath.Join(dir, "home")
	if err := os.Mkdir(configDir, 0o700); err != nil {
		return proc.Spec{}, err
	}
	// The user's settings may name a proxy.
	linked := os.Symlink(l.userSettings.path, filepath.Join(configDir, "settings.json"))
	if err := errors.Join(linked, writeJSON(filepath.Join(configDir, ".credentials.json"), login)); err != nil {
		return proc.Spec{}, err
	}
	// The question counts as nonessential traffic, so the rest of that is turned off by name.
	return l.prepareProbe(dir, quotaQuestion, map[string]string{
		envConfigDir: configDir, envLoginDir: configDir, envNoExtras: "",
		"DISABLE_TELEMETRY": "1", "DISABLE_ERROR_REPORTING": "1", "DISABLE_AUTOUPDATER": "1",
	})
}

func (l *launch) readQuotaAnswer(output []byte) (readings []provider.QuotaWindow, err error) {
	var answer struct {
		Response struct {
			Error string `json:"error"`
			Usage struct {
				Limits map[string]jsontext.Value `json:"rate_limits"`
			} `json:"response"`
		} `json:"response"`
	}
	decodeAnswers(output, &answer)
	limits := answer.Response.Usage.Limits
	if refusal := answer.Response.Error; refusal != "" {
		return nil, fmt.Errorf("asking Claude Code: it answered%s", l.quoted(refusal))
	}
	if limits == nil {
		return nil, errors.New("asking Claude Code: it got no answer from Anthropic; check the network and the login")
	}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		var window struct {
			UsedPercent *float64 `json:"utilization"`
			ResetsAt    string   `json:"resets_at"`
		}
		// Beside the windows are such things as the month's paid usage.
		if usage.Window(name).Length() > 0 && intake.DecodeAll(limits[name], &window) && window.UsedPercent != nil {
			reset, _ := time.Parse(time.RFC3339, window.ResetsAt) // a window that has not begun has none
			readings = append(readings, provider.QuotaWindow{Name: name, UsedRatio: *window.UsedPercent / 100, ResetsAt: reset.UTC().Round(time.Second)})
		}
	}
	return readings, nil
}
