package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/usage"
)

// The app-server's side of asking. It opens no thread, so no model is called.
const (
	greeting      = `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"launcher","version":"1"}}}` + "\n"
	quotaQuestion = `{"method":"initialized"}` + "\n" + `{"id":2,"method":"account/rateLimits/read","params":{"excludeResetCreditDetails":true}}` + "\n"

	greetingID, questionID = 1, 2
	maxAnswerBytes         = 1 << 20
)

// serverAnswer is a line of the app-server's. A notification has no id.
type serverAnswer struct {
	ID    int `json:"id"`
	Error *struct {
		Message string `json:"message"`
	} `json:"error"`
	Result struct {
		Plan serverLimit            `json:"rateLimits"`
		All  map[string]serverLimit `json:"rateLimitsByLimitId"`
	} `json:"result"`
}

// serverLimit is a rateLimits in the app-server's spelling.
type serverLimit struct {
	ID        string       `json:"limitId"`
	Name      string       `json:"limitName"`
	Primary   serverWindow `json:"primary"`
	Secondary serverWindow `json:"secondary"`
}

type serverWindow struct {
	UsedPercent float64 `json:"usedPercent"`
	Minutes     int     `json:"windowDurationMins"`
	ResetsAt    int64   `json:"resetsAt"`
}

func (a serverAnswer) windows() (readings []provider.QuotaWindow) {
	limits := map[string]serverLimit{cmp.Or(a.Result.Plan.ID, "codex"): a.Result.Plan}
	maps.Copy(limits, a.Result.All)
	for _, id := range slices.Sorted(maps.Keys(limits)) {
		limit := limits[id]
		recorded := rateLimits{ID: id, Name: limit.Name, Primary: limitWindow(limit.Primary), Secondary: limitWindow(limit.Secondary)}
		readings = append(readings, recorded.windows()...)
	}
	return readings
}

func (cli) AskQuota(ctx context.Context, request provider.Request) ([]provider.QuotaWindow, error) {
	request = defaults.Fill(request)
	host := inspect(request)
	login := host.findLogin(ctx, request)
	credential := host.chooseCredential(login)
	switch {
	case credential.obstacle != nil:
		return nil, errors.New(credential.obstacle.Message)
	case credential.billing != usage.Subscription:
		return nil, fmt.Errorf("it spends %s, and only a ChatGPT login has a quota to ask for", credential.source)
	case wouldTakeOver(host.home):
		return nil, fmt.Errorf("as root, Codex would leave files in %s that its owner cannot write; ask as that user", host.home)
	case !credential.hidesLogin && !login.expires.IsZero() && login.expires.Before(time.Now()):
		return nil, errors.New("its login has expired; the next run renews it")
	}
	argv := append([]string{binary(request), "app-server"}, configArgs(request.Settings.ExtraArgs)...)
	if credential.hidesLogin {
		argv = append(argv, "-c", hideLogin)
	}
	host.env.Set(refreshURLVariable, noRefresh)
	saved := host.copyLogin()
	readings, err := askServer(ctx, proc.Spec{Argv: argv, Env: host.env.List(), Dir: request.Workdir, Marker: request.Marker, Wiring: proc.Duplex}, request.Mask)
	if warnings := saved.restore(); len(warnings) > 0 {
		return nil, errors.New(warnings[0])
	}
	return readings, err
}

func askServer(ctx context.Context, spec proc.Spec, mask plaintext.Masker) ([]provider.QuotaWindow, error) {
	child, err := proc.Start(spec)
	if err != nil {
		return nil, errors.New(cannotStart(err).Message)
	}
	defer context.AfterFunc(ctx, func() { child.Stop() })()
	answer, answered := converse(child)
	_ = child.Stdin.Close()
	_ = child.Stdout.Close()
	exit := child.Stop()
	switch {
	case !answered && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case !answered:
		return nil, fmt.Errorf("`codex app-server` ended with no answer (%s): %s", exit, cmp.Or(stderrEnding(exit.Stderr, false, mask), "nothing on stderr"))
	case answer.Error != nil && match.ContainsAny(answer.Error.Message, "401 Unauthorized", "builder error"):
		return nil, errors.New("its login was refused; a run may renew it, and `launcher login` replaces it")
	case answer.Error != nil:
		return nil, fmt.Errorf("`codex app-server` answered: %s", mask.Line(answer.Error.Message, maxQuoted))
	}
	return answer.windows(), nil
}

// converse returns the answer to the question, or the first error. A failed write shows as no answer.
func converse(server *proc.Child) (_ serverAnswer, answered bool) {
	_, _ = io.WriteString(server.Stdin, greeting)
	reader := lines.NewReader(server.Stdout, maxAnswerBytes)
	for line, err := reader.Next(); err == nil; line, err = reader.Next() {
		var answer serverAnswer
		switch {
		case !intake.DecodeAll(line.Text, &answer):
		case answer.Error != nil, answer.ID == questionID:
			return answer, true
		case answer.ID == greetingID:
			_, _ = io.WriteString(server.Stdin, quotaQuestion)
		}
	}
	return serverAnswer{}, false
}
