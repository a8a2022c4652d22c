package serve

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
)

func TestTheRouteGivesTheRecordOfAnyLaunchersRun(t *testing.T) {
	t.Parallel()
	const path = "/v1/runs/shop%2F42/record"
	w := harness.NewOnFake(t)
	c := startServer(t, w)
	get := func(status int) harness.Map {
		return c.check(status, http.MethodGet, path, c.Call(http.MethodGet, path, nil))
	}
	get(http.StatusNotFound)

	run := w.StartBusyFake("--run-id", "shop/42")
	if state := get(http.StatusOK)["state"]; state != "running" {
		t.Errorf("in flight, its state is %v", state)
	}
	w.Write("gate", "")
	run.Exits(0)
	var shown harness.Map
	w.Launcher("show", "last", "--output", "json").Exits(0).Decode(&shown)
	if diff := cmp.Diff(shown, get(http.StatusOK)); diff != "" {
		t.Errorf("(-show +route):\n%s", diff)
	}
}
