package harness

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"rig.internal/launcher/test/standin"
)

// withoutSandbox keeps Codex's sandbox from starting, as it needs user
// namespaces, which many machines deny.
const withoutSandbox = `[ "$1" = sandbox ] && exit 0
for arg; do
  shift
  [ "$arg" = workspace-write ] && arg=danger-full-access
  set -- "$@" "$arg"
done
`

// UseCodexSandbox gives Codex its real sandbox, which a world leaves out. Outside
// the system tests, a test that asks for it must allow for its not starting.
func (w *World) UseCodexSandbox() {
	w.T.Helper()
	w.wrapCodex("")
}

// UseCodexWebsocket has the API take Codex's default transport. A world starts
// with HTTP alone, as behind most gateways.
func (w *World) UseCodexWebsocket() { w.API.ServeWebsocket(standin.Websocket{}) }

// setUpCodex keeps Codex on the stand-in, its token refresh and device login too.
func (w *World) setUpCodex() {
	w.T.Helper()
	w.wrapCodex(withoutSandbox)
	w.Write(w.CodexHome+"/config.toml", w.API.CodexConfig())
	for _, entry := range w.API.CodexEnviron() {
		name, value, _ := strings.Cut(entry, "=")
		w.Env[name] = value
	}
	w.LogInCodex(CodexAccount)
}

// wrapCodex puts Codex on PATH behind a script, as only a flag can send its
// device login to the stand-in.
func (w *World) wrapCodex(prelude string) {
	w.T.Helper()
	w.Write("bin/codex", fmt.Sprintf(`#!/bin/sh
%scase " $* " in *" --device-auth "*) set -- "$@" --experimental_issuer %s ;; esac
exec %s "$@"
`, prelude, w.API.URL, shellescape.Quote(Codex.Path(w.T))))
}
