package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"
	"golang.org/x/sync/semaphore"

	"rig.internal/launcher/run"
)

func TestOpenAPIListsEveryRouteAndField(t *testing.T) {
	t.Parallel()
	var spec struct {
		Paths      map[string]map[string]any
		Components struct {
			Schemas map[string]struct{ Properties map[string]any }
		}
	}
	data, err := os.ReadFile("../../../../schema/openapi.yaml")
	if err := errors.Join(err, yaml.Unmarshal(data, &spec)); err != nil {
		t.Fatal(err)
	}
	described, served := map[string]bool{}, map[string]bool{}
	for path, item := range spec.Paths {
		delete(item, "parameters")
		for method := range item {
			described[strings.ToUpper(method)+" "+path] = true
		}
	}
	for path, handlers := range new(Server).operations() {
		for method := range handlers {
			served[method+" "+path] = true
		}
	}
	if diff := cmp.Diff(described, served); diff != "" {
		t.Errorf("routes (-described +served):\n%s", diff)
	}

	for name, value := range map[string]any{"RunRequest": run.Request{}, "Result": run.Result{}, "State": runState{}, "Provider": providerStatus{}} {
		var fields []string
		for field := range reflect.TypeOf(value).Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
				fields = append(fields, name)
			}
		}
		slices.Sort(fields)
		if diff := cmp.Diff(slices.Sorted(maps.Keys(spec.Components.Schemas[name].Properties)), fields); diff != "" {
			t.Errorf("fields of %s (-described +served):\n%s", name, diff)
		}
	}
}

func TestUnknownRoutesAndMethodsGetJSON(t *testing.T) {
	t.Parallel()
	routes := (&Server{token: "secret"}).apiRoutes()
	for path, want := range map[string]int{"/v1/runs": http.StatusMethodNotAllowed, "/v2/runs": http.StatusNotFound} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPut, path, nil)
		r.Header.Set("Authorization", "bearer secret")
		routes.ServeHTTP(w, r)
		if w.Code != want || !strings.HasPrefix(w.Body.String(), `{"error":`) {
			t.Errorf("PUT %s: %d %s, want %d", path, w.Code, w.Body, want)
		}
	}
}

func postAccepting(ctx context.Context, accept string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/runs", nil)
	r.Header.Set("Accept", accept)
	return r
}

func TestASilentAnswerIsKeptAlive(t *testing.T) {
	t.Parallel()
	for accept, want := range map[string][]string{
		ndjson + ", */*": {"KEEPALIVE", "KEEPALIVE", "RESULT"},
		"*/*":            {"", "", "RESULT"},
	} {
		synctest.Test(t, func(t *testing.T) {
			active, w := newActiveRun("r", ""), httptest.NewRecorder()
			time.AfterFunc(2*keepAliveInterval+time.Second, func() { active.end(run.Result{Type: "RESULT"}, nil) })
			err := follow(w, postAccepting(t.Context(), accept), active)
			var got []string
			for line := range strings.Lines(w.Body.String()) {
				var event struct{ Type string }
				_ = json.Unmarshal([]byte(line), &event) // a blank line has no type
				got = append(got, event.Type)
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("Accept %s: got %q (%v), want %q", accept, got, err, want)
			}
		})
	}
}

// stalledWriter is a client that reads nothing until it is told to.
type stalledWriter struct {
	*httptest.ResponseRecorder
	resume chan struct{}
}

func (w stalledWriter) Write(data []byte) (int, error) {
	<-w.resume
	return w.ResponseRecorder.Write(data)
}

func TestAStalledClientHoldsUpNothingAndMissesOnlyOldEvents(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		all, active := newActiveRuns(1), newActiveRun("r", "")
		if _, err := all.admit(active); err != nil {
			t.Fatal(err)
		}
		w := stalledWriter{httptest.NewRecorder(), make(chan struct{})}
		go func() {
			defer all.expectAnswer()()
			_ = follow(w, postAccepting(t.Context(), ndjson), active)
		}()
		for turn := range 1000 {
			active.publish(run.LiveEvent{Turns: turn + 1})
			synctest.Wait()
		}
		all.finish(active, run.Result{Type: "RESULT"}, nil, 0)
		if _, err := all.admit(newActiveRun("next", "")); err != nil {
			t.Errorf("the stalled client holds its run's place: %v", err)
		}

		close(w.resume)
		synctest.Wait()
		lines := slices.Collect(strings.Lines(w.Body.String()))
		if len(lines) != 1+keptEvents+1 || !strings.Contains(lines[keptEvents], `"turns":1000`) || !strings.Contains(lines[keptEvents+1], "RESULT") {
			t.Errorf("got %d lines, ending in %q", len(lines), lines[len(lines)-2:])
		}
	})
}

func TestAnUnstoredResultIsKeptForADay(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		all, active := newActiveRuns(1), newActiveRun("r", "")
		if _, err := all.admit(active); err != nil {
			t.Fatal(err)
		}
		all.finish(active, run.Result{}, nil, unstoredLife)
		for _, want := range []bool{true, false} {
			time.Sleep(23 * time.Hour)
			if got := all.find("r") != nil; got != want {
				t.Errorf("found: %t, want %t", got, want)
			}
		}
	})
}

func TestACommandGetsAURLThatItCanDial(t *testing.T) {
	t.Parallel()
	for ip, want := range map[string]string{"::": "http://127.0.0.1:80", "0.0.0.0": "http://127.0.0.1:80", "::1": "http://[::1]:80"} {
		if got := urlOf(&net.TCPAddr{IP: net.ParseIP(ip), Port: 80}); got != want {
			t.Errorf("%s: got %s, want %s", ip, got, want)
		}
	}
}

func TestBodiesAsClientsSendThem(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		"\uFEFF{\"prompt\":\"a\"}\r\n":           "a",
		`{"prompt":"a\ud83d"}`:                   "a\uFFFD",
		`{"prompt":"a","env":null,"round":null}`: "a",
		`{"history":[{"content":7}]}`:            "history.0.content must be a string",
		`{"env":{"N":7}}`:                        "env.N must be a string",
		`{"round":1.5}`:                          "round must be a whole number",
		`{"wait":"yes"}`:                         "wait must be true or false",
		`{"Once":false}`:                         `"Once" is no field`,
		`{"prompt":"a","prompt":"b"}`:            "the body is not valid JSON at byte 14: duplicate",
	} {
		var request run.Request
		err := decodeBody([]byte(body), &request)
		if err == nil && request.Prompt != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %q (%v), want %s", body, request.Prompt, err, want)
		}
	}
}

func FuzzDecodeBody(f *testing.F) {
	for _, seed := range []string{`{"prompt":"a","history":[{"role":"user"}],"systemPrompt":1}`, `[`, `null`, "\xff", `{"env":[]}`, `{"round":1e99}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var request run.Request
		if err := decodeBody(body, &request); err != nil && len(err.Error()) > 2000 {
			t.Errorf("an error of %d bytes", len(err.Error()))
		}
		if request.Once || request.CLIArgs != nil {
			t.Errorf("a body set what only the command line may: %+v", request)
		}
	})
}

func TestEntriesAreCountedBeforeTheyAreDecoded(t *testing.T) {
	t.Parallel()
	history := func(entries int) []byte { return []byte(`{"history":[` + strings.Repeat("{},", entries-1) + `{}]}`) }
	var request run.Request
	if err := decodeBody(history(maxEntries+1), &request); err == nil || !strings.HasPrefix(err.Error(), "history has over") {
		t.Errorf("one entry too many gives %v", err)
	}
	if len(request.History) > 0 {
		t.Errorf("%d entries were decoded all the same", len(request.History))
	}
	if err := decodeBody(history(maxEntries), &request); err != nil {
		t.Errorf("the limit itself gives %v", err)
	}
}

func TestLargeBodiesTakeTurnsAndSmallOnesNeverWait(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &Server{bodies: semaphore.NewWeighted(maxBodiesBytes)}
		reserve := func(size int64) (func(), error) { return s.reserveBody(&http.Request{ContentLength: size}) }
		release, _ := reserve(maxBodyBytes)
		if _, err := reserve(-1); err != nil {
			t.Fatalf("the second body: %v", err)
		}
		small := httptest.NewRequest(http.MethodPost, "/v1/plan", io.MultiReader(strings.NewReader(`{"prompt":"of unknown length"}`)))
		if _, err := s.readBody(httptest.NewRecorder(), small, new(run.Request)); err != nil {
			t.Errorf("a small body: %v", err)
		}
		if _, err := reserve(smallBody + 1); err == nil {
			t.Error("a body was let in beyond the total")
		}
		time.AfterFunc(time.Second, release)
		if _, err := reserve(maxBodyBytes); err != nil {
			t.Errorf("a body that waited for room: %v", err)
		}
	})
}

func TestUnstoredRepliesHaveATotal(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		all, reply := newActiveRuns(1), strings.Repeat("x", maxUnstoredBytes/2)
		keptReply := func(id string) bool {
			active, err := all.admit(newActiveRun(id, ""))
			if err != nil {
				t.Fatal(err)
			}
			all.finish(active, run.Result{Text: reply}, nil, unstoredLife)
			if active.result.Text != reply {
				t.Errorf("the first caller of %s got no reply", id)
			}
			kept := all.find(id).result
			return kept.Text == reply && len(kept.Warnings) == 0
		}
		got := []bool{keptReply("a"), keptReply("b"), keptReply("c")}
		time.Sleep(unstoredLife + time.Second)
		if diff := cmp.Diff([]bool{true, true, false, true}, append(got, keptReply("d"))); diff != "" {
			t.Errorf("replies kept (-want +got):\n%s", diff)
		}
	})
}
