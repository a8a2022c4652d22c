package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
)

const (
	// loginDir, in CODEX_HOME, is where the callers that share a login meet.
	loginDir     = "launcher-login"
	loginVersion = 1
	loginPoll    = 100 * time.Millisecond
	// loginLimit is a little over a device code's life.
	loginLimit = 16 * time.Minute
)

// loginBoard is what the caller that holds the lock tells those that wait.
type loginBoard struct {
	Version int `json:"version"`
	provider.DeviceCode
	Ended bool   `json:"ended"`
	Error string `json:"error,omitempty"`
}

type deviceLogin struct {
	host
	request provider.Request
	dir     string
}

func (cli) Login(ctx context.Context, request provider.Request, replace bool, show func(provider.DeviceCode)) error {
	login := deviceLogin{host: inspect(request), request: request}
	login.dir = filepath.Join(login.home, loginDir)
	login.env.Unset(credentialVariables...)
	if login.authMode == provider.AuthAPIKey {
		return errors.New(`this hop's authMode is api-key, so it would never use a login; set authMode to "auto" first`)
	}
	if err := login.keep(ctx); err != nil && !replace {
		return err
	}
	if err := os.MkdirAll(login.dir, 0o700); err != nil {
		return fmt.Errorf("%s must be writable: %w", homeVariable, err)
	}

	lock := flock.New(filepath.Join(login.dir, "lock"))
	defer func() { _ = lock.Close() }()
	joined, err := login.awaitTurn(ctx, lock, show)
	switch {
	case err != nil:
		return err
	case joined != (provider.DeviceCode{}):
		return login.outcomeOf(ctx, joined)
	}
	if err := login.keep(ctx); err != nil && !replace {
		return err
	}
	return login.lead(ctx, show)
}

// keep says why the stored login is not to be replaced unasked. It has the
// benefit of the doubt, until Codex has failed to refresh it.
func (l deviceLogin) keep(ctx context.Context) error {
	switch login := l.findLogin(ctx, l.request); {
	case login.kind == noLogin, login.kind == damagedLogin, wasRefused(l.request.Cache, login):
		return nil
	case login.kind == keyLogin && l.authMode != provider.AuthAuto:
		return fmt.Errorf("%s holds an API key, which this hop never uses; `launcher login --force` replaces it", login.where)
	}
	return provider.ErrLoggedIn
}

// awaitTurn takes the lock. Meanwhile it shows the code of the login in progress, and returns it.
func (l deviceLogin) awaitTurn(ctx context.Context, lock *flock.Flock, show func(provider.DeviceCode)) (joined provider.DeviceCode, err error) {
	for waited := false; ; waited = true {
		if locked, err := lock.TryLock(); locked || err != nil {
			return joined, err
		}
		// At first sight the board may still be that of a caller that was killed.
		if board := l.readBoard(); waited && joined.Code == "" && board.Code != "" && !board.Ended {
			joined = board.DeviceCode
			show(joined)
		}
		select {
		case <-ctx.Done():
			return joined, context.Cause(ctx)
		case <-time.After(loginPoll):
		}
	}
}

func (l deviceLogin) outcomeOf(ctx context.Context, joined provider.DeviceCode) error {
	switch board := l.readBoard(); {
	case board.DeviceCode != joined && errors.Is(l.keep(ctx), provider.ErrLoggedIn): // a later login has taken its place
		return nil
	case board.DeviceCode != joined || !board.Ended:
		return errors.New("the launcher that started this login has gone; start it again")
	case board.Error != "":
		return errors.New(board.Error)
	}
	return nil
}

func (l deviceLogin) lead(ctx context.Context, show func(provider.DeviceCode)) error {
	board := loginBoard{Version: loginVersion}
	l.writeBoard(board)
	err := l.runStaged(ctx, func(code provider.DeviceCode) {
		board.DeviceCode = code
		l.writeBoard(board)
		show(code)
	})
	if board.Ended = true; err != nil {
		board.Error = "the login that was under way ended: " + err.Error()
	}
	l.writeBoard(board)
	return err
}

func (l deviceLogin) boardFile() string { return filepath.Join(l.dir, "board.json") }

func (l deviceLogin) readBoard() (board loginBoard) {
	data, _ := intake.ReadFile(l.boardFile())
	if json.Unmarshal(data, &board) != nil || board.Version != loginVersion {
		return loginBoard{}
	}
	return board
}

// writeBoard may fail, and others then wait without a code.
func (l deviceLogin) writeBoard(board loginBoard) {
	if data, err := json.Marshal(board); err == nil {
		_ = renameio.WriteFile(l.boardFile(), data, 0o600)
	}
}

// runStaged logs in under an empty CODEX_HOME and moves the result into place,
// because Codex revokes the login that it finds before it asks for a new one.
// A keyring's entry is tied to its CODEX_HOME, and cannot be staged.
func (l deviceLogin) runStaged(ctx context.Context, show func(provider.DeviceCode)) error {
	if l.keyring {
		return l.run(ctx, show)
	}
	stage := filepath.Join(l.dir, "home")
	defer func() { _ = os.RemoveAll(stage) }()
	if err := cmp.Or(os.RemoveAll(stage), os.Mkdir(stage, 0o700)); err != nil {
		return err
	}
	if config, err := intake.ReadFile(filepath.Join(l.home, configFile)); err == nil {
		if err := os.WriteFile(filepath.Join(stage, configFile), config, 0o600); err != nil {
			return err
		}
	}
	l.env.Set(homeVariable, stage)
	if err := l.run(ctx, show); err != nil {
		return err
	}

	data, err := intake.ReadFile(filepath.Join(stage, loginFile))
	if errors.Is(err, fs.ErrNotExist) || parseLogin(data).kind != chatGPTLogin {
		return errors.New("`codex login` ended without leaving a login")
	}
	target := filepath.Join(l.home, loginFile)
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	return renameio.WriteFile(target, data, 0o600, renameio.WithStaticPermissions(0o600))
}

func (l deviceLogin) run(ctx context.Context, show func(provider.DeviceCode)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginLimit, errors.New("the code expired before it was entered"))
	defer cancel()
	var prompt loginPrompt
	spec := proc.Spec{Argv: []string{binary(l.request), "login", "--device-auth"}, Env: l.env.List(), Marker: l.request.Marker}
	exit, err := proc.Stream(ctx, spec, func(line lines.Line) {
		if prompt.read(string(line.Text)) {
			show(prompt.DeviceCode)
		}
	})
	switch {
	case ctx.Err() != nil && (exit.Stopped || err != nil):
		return context.Cause(ctx)
	case err != nil:
		return errors.New(cannotStart(err).Message)
	case exit.Code != 0:
		return fmt.Errorf("`codex login` failed (%s): %s", exit, lastWords(exit.Stderr))
	}
	return nil
}

var (
	colorPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*m`) })
	codePattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z0-9]{3,12}(-[A-Z0-9]{3,12})+$`) })
)

// loginPrompt gathers the address and the code, which Codex prints each alone on a line.
type loginPrompt struct{ provider.DeviceCode }

// read says whether the line completed the prompt.
func (p *loginPrompt) read(line string) bool {
	line = strings.TrimSpace(colorPattern().ReplaceAllString(line, ""))
	switch {
	case p.Code != "":
	case strings.HasPrefix(line, "http") && !strings.ContainsAny(line, " \t"):
		p.URL = line
	case p.URL != "" && codePattern().MatchString(line):
		p.Code = line
		return true
	}
	return false
}
