package conductor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// fixture is an outbox, a conductor and a clock.
type fixture struct {
	*standin.Conductor
	t      *testing.T
	config Config
	dir    string
	now    time.Time
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Conductor: standin.NewConductor(), t: t, dir: filepath.Join(t.TempDir(), "outbox"), now: time.Now().Add(time.Minute)}
	f.pointAt(f.URL)
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) pointAt(address string) {
	f.t.Helper()
	var err error
	if f.config.URL, err = url.Parse(address); err != nil {
		f.t.Fatal(err)
	}
}

// client is new each time, as a later launcher's would be.
func (f *fixture) client() *Client {
	client := New(f.config, f.dir, zap.NewNop())
	client.now = func() time.Time { return f.now }
	return client
}

func event(id string) *usage.Event {
	return &usage.Event{Type: usage.EventType, EventID: id, InputTokens: 1, CacheReadTokens: 2, CacheCreationTokens: 3}
}

func (f *fixture) enqueue(ids ...string) {
	f.t.Helper()
	for _, id := range ids {
		if err := f.client().Keep(event(id)); err != nil {
			f.t.Fatal(err)
		}
	}
}

// deliver checks which events one pass posts, and what it leaves.
func (f *fixture) deliver(options DeliverOptions, wantPosts string, wantLeft Backlog) {
	f.t.Helper()
	before := len(f.Posts())
	left := f.client().Deliver(f.t.Context(), options)
	var posted []string
	for _, post := range f.Posts()[before:] {
		posted = append(posted, post.EventID)
		if key := post.Header.Get("Idempotency-Key"); key != post.EventID {
			f.t.Errorf("event %s has key %q", post.EventID, key)
		}
	}
	if got := strings.Join(posted, " "); got != wantPosts || left != wantLeft {
		f.t.Errorf("posted %q and left %+v; want %q and %+v", got, left, wantPosts, wantLeft)
	}
}

func (f *fixture) write(name, content string) string {
	f.t.Helper()
	path := filepath.Join(f.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		f.t.Fatal(err)
	}
	return path
}

var (
	plain  = DeliverOptions{}
	forced = DeliverOptions{Force: true}
)

func TestEachEventIsDeliveredOnceInOrderAfterTheFirst(t *testing.T) {
	f := newFixture(t)
	f.enqueue("a", "b", "c/../odd", "a", "d")
	f.deliver(DeliverOptions{First: "d", Held: func(id string) bool { return id == "b" }}, "d a c/../odd", Backlog{Pending: 1})
	f.deliver(plain, "b", Backlog{})
	f.deliver(forced, "", Backlog{})
}

func TestBackoffOutlivesTheClientDoublesAndEndsWithASuccess(t *testing.T) {
	f := newFixture(t)
	f.Always(standin.Answer{Status: http.StatusBadGateway})
	f.enqueue("a")
	f.deliver(plain, "a", Backlog{Pending: 1})
	f.deliver(plain, "", Backlog{Pending: 1})
	f.now = f.now.Add(firstDelay)
	f.deliver(plain, "a", Backlog{Pending: 1})
	f.now = f.now.Add(firstDelay)
	f.deliver(plain, "", Backlog{Pending: 1})
	f.deliver(forced, "a", Backlog{Pending: 1})

	f.Always(standin.Answer{})
	f.enqueue("b")
	f.deliver(DeliverOptions{First: "b"}, "b a", Backlog{})
}

func TestRetryAfterHoldsBackNewEventsToo(t *testing.T) {
	f := newFixture(t)
	f.Next(standin.Answer{Status: http.StatusTooManyRequests, RetryAfter: 10 * time.Minute})
	f.enqueue("a", "b")
	f.deliver(forced, "a", Backlog{Pending: 2})
	f.now = f.now.Add(9 * time.Minute)
	f.deliver(DeliverOptions{First: "b"}, "", Backlog{Pending: 2})
	f.now = f.now.Add(time.Minute)
	f.deliver(plain, "b a", Backlog{})
}

func TestAnEventThatAlwaysFailsBlocksNoOther(t *testing.T) {
	f := newFixture(t)
	f.enqueue("a", "b", "c")
	f.Next(standin.Answer{Status: http.StatusInternalServerError})
	f.deliver(forced, "a b c", Backlog{Pending: 1})

	f.enqueue("d", "e", "f", "g")
	f.Always(standin.Answer{Status: http.StatusInternalServerError})
	f.deliver(forced, "d e f", Backlog{Pending: 5})
}

func TestARefusedEventIsSetAsideUntilRequeued(t *testing.T) {
	f := newFixture(t)
	f.Next(standin.Answer{Status: http.StatusUnprocessableEntity})
	f.enqueue("a", "b")
	f.deliver(plain, "a b", Backlog{SetAside: 1})
	f.enqueue("a")
	f.deliver(forced, "", Backlog{SetAside: 1})
	refused, err := f.client().SetAside()
	if err != nil || len(refused) != 1 || refused[0].EventID != "a" || !strings.Contains(refused[0].Cause, "422") || !refused[0].At.Equal(f.now) {
		t.Errorf("got %+v, %v", refused, err)
	}
	if moved, err := f.client().Requeue(); moved != 1 || err != nil {
		t.Errorf("requeued %d, %v", moved, err)
	}
	f.deliver(plain, "a", Backlog{})
}

func TestAWrongAddressOrCredentialKeepsTheEventPending(t *testing.T) {
	f := newFixture(t)
	f.enqueue("a")
	for _, status := range []int{401, 403, 404, 408, 429, 503} {
		f.Next(standin.Answer{Status: status})
		f.deliver(forced, "a", Backlog{Pending: 1})
	}
}

func TestARedirectToALoginPageIsNoDelivery(t *testing.T) {
	f := newFixture(t)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, "/login", http.StatusFound)
		}
	}))
	defer gateway.Close()
	f.pointAt(gateway.URL)
	f.enqueue("a")
	f.deliver(forced, "", Backlog{Pending: 1})
}

func TestAnEventWhoseAnswerNeverCameIsRepeated(t *testing.T) {
	f := newFixture(t)
	f.enqueue("a")
	f.Next(standin.Answer{Hold: make(chan struct{})})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		f.Await(ctx, 1)
		cancel()
	}()
	if left := f.client().Deliver(ctx, plain); left.Pending != 1 {
		t.Errorf("left %+v", left)
	}
	f.deliver(forced, "a", Backlog{})
}

func TestRacingLaunchersPostEachEventOnce(t *testing.T) {
	f := newFixture(t)
	const events = 40
	for i := range events {
		f.enqueue(fmt.Sprint(i))
	}
	var racers sync.WaitGroup
	for i := range 6 {
		racers.Go(func() {
			options := DeliverOptions{Force: i%2 == 0}
			if left := f.client().Deliver(t.Context(), options); options.Force && left.Pending > 0 {
				t.Errorf("a forced delivery left %+v", left)
			}
		})
	}
	racers.Wait()
	if got := len(f.Posts()); got != events {
		t.Errorf("%d posts of %d events", got, events)
	}
}

func TestDamagedAndNewerFilesAreKeptAndBlockNothing(t *testing.T) {
	f := newFixture(t)
	f.enqueue("good")
	const newer = `{"version":2,"event":{"type":"TOKEN_USAGE","eventId":"newer"}}`
	kept := []string{f.write("newer.json", newer), f.write("backoff", newer)}
	f.write("torn.json", `{"version":1,"event":{"ty`)
	f.write("old.json", "\ufeff"+`{"version":1,"event":{"type":"TOKEN_USAGE","eventId":"old"}}`+"\r\n")
	f.deliver(plain, "good old", Backlog{Pending: 1, SetAside: 1})
	for _, path := range kept {
		if got, _ := os.ReadFile(path); string(got) != newer {
			t.Errorf("%s became %q", path, got)
		}
	}
}

// A link to itself stands for any file that cannot be read, even by root.
func (f *fixture) makeUnreadable(name string) string {
	f.t.Helper()
	path := filepath.Join(f.dir, name)
	if err := os.Symlink(name, path); err != nil {
		f.t.Fatal(err)
	}
	return path
}

func TestWhatCannotBeReadIsNotTakenForAbsent(t *testing.T) {
	f := newFixture(t)
	f.enqueue("a")
	backoffFile := f.makeUnreadable("backoff")
	f.Next(standin.Answer{Status: http.StatusBadGateway})
	f.deliver(plain, "a", Backlog{Pending: 1})
	f.deliver(plain, "a", Backlog{})
	if _, err := os.Readlink(backoffFile); err != nil {
		t.Errorf("the backoff was replaced or removed: %v", err)
	}

	f.makeUnreadable("set-aside")
	if err := f.client().Keep(event("b")); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("Keep of an event that may be set aside: %v", err)
	}
	if err := f.client().Backlog().Err; !errors.Is(err, syscall.ELOOP) {
		t.Errorf("Backlog: %v", err)
	}
}

func TestTheConductorGetsTheLedgersLine(t *testing.T) {
	f := newFixture(t)
	sent := event("a")
	sent.Task, sent.RunLabels = "<a> & \xff", map[string]string{"b": "2", "a": "1", "c": "3"}
	ledger := usage.Ledger{Path: filepath.Join(t.TempDir(), "ledger")}
	if err := errors.Join(ledger.Append(sent), f.client().Keep(sent), f.client().Post(t.Context(), sent)); err != nil {
		t.Fatal(err)
	}
	f.deliver(plain, "a", Backlog{})
	line, err := os.ReadFile(ledger.Path)
	if err != nil {
		t.Fatal(err)
	}
	for _, post := range f.Posts() {
		if diff := cmp.Diff(string(line), string(post.Body)+"\n"); diff != "" {
			t.Errorf("(-ledger +posted):\n%s", diff)
		}
	}
}

func TestBasicFormatDropsOnlyTheTopLevelCacheCounts(t *testing.T) {
	f := newFixture(t)
	sent := event("a")
	sent.Hops = []usage.Attempt{{Usage: []usage.ModelUsage{{Model: "m"}}}}
	var bodies [2]map[string]json.RawMessage
	for i := range bodies {
		f.config.Basic = i == 1
		if err := f.client().Post(t.Context(), sent); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(f.Posts()[i].Body, &bodies[i]); err != nil {
			t.Fatal(err)
		}
	}
	var dropped []string
	for name, value := range bodies[0] {
		if string(bodies[1][name]) != string(value) {
			dropped = append(dropped, name)
		}
	}
	if slices.Sort(dropped); !slices.Equal(dropped, []string{"cacheCreationTokens", "cacheReadTokens"}) {
		t.Errorf("dropped %q", dropped)
	}
}

func TestOnlyListedLiveEventsAreSentAndNoneBlocks(t *testing.T) {
	f := newFixture(t)
	f.config.LiveEvents = []string{"CLI_STARTED", "CLI_COMPLETED"}
	client := f.client()
	for _, eventType := range []string{"CLI_STARTED", "CLI_PROGRESS", "CLI_COMPLETED"} {
		client.Live(eventType, map[string]string{"type": eventType})
	}
	client.AwaitLive(t.Context())
	if posts := f.Posts(); len(posts) != 2 || posts[0].Type != "CLI_STARTED" || posts[1].Type != "CLI_COMPLETED" {
		t.Errorf("got %+v", posts)
	}

	f.Always(standin.Answer{Hold: make(chan struct{})})
	client = f.client()
	for range 2 * maxLive {
		client.Live("CLI_STARTED", map[string]string{})
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	client.AwaitLive(ended)
}

func TestWithNoURLEventsWaitForALauncherThatHasOne(t *testing.T) {
	f := newFixture(t)
	f.config.URL = nil
	f.enqueue("a")
	f.deliver(forced, "", Backlog{Pending: 1})
	f.pointAt(f.URL)
	f.deliver(plain, "a", Backlog{})
}

func TestConfigFrom(t *testing.T) {
	type env = map[string]string
	for _, test := range []struct {
		env  env
		want string
	}{
		{env{}, "{<nil> false []} <nil>"},
		{env{"CONDUCTOR_BASE_URL": "", "CONDUCTOR_URL": "http://b"}, "{http://b false []} <nil>"},
		{env{"CONDUCTOR_BASE_URL": " http://a/\r\n", "CONDUCTOR_URL": "http://b", "LAUNCHER_CONDUCTOR_FORMAT": "Basic"}, "{http://a true []} <nil>"},
		{env{"LAUNCHER_CONDUCTOR_EVENTS": "cli_started, TOKEN_USAGE CLI_PROGRESS,"}, "[CLI_STARTED CLI_PROGRESS]} <nil>"},
		{env{"CONDUCTOR_URL": "conductor:8080"}, "CONDUCTOR_URL is not an http"},
		{env{"LAUNCHER_CONDUCTOR_FORMAT": "plain"}, "use full or basic"},
		{env{"LAUNCHER_CONDUCTOR_EVENTS": "CLI_START"}, `lists "CLI_START"; choose from CLI_STARTED`},
	} {
		if got := fmt.Sprintln(ConfigFrom(func(name string) string { return test.env[name] })); !strings.Contains(got, test.want) {
			t.Errorf("%v: got %s, want %s", test.env, got, test.want)
		}
	}
}

func FuzzOutboxEntry(f *testing.F) {
	for _, seed := range []string{`{"version":1,"event":{"cacheReadTokens":1}}`, `{"version":1,"event":null}`, `{"version":2}`, `{"ver`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if event, err := parseEntry(data); err == nil {
			if _, err := withoutCacheCounts(event); err != nil {
				t.Errorf("%q was accepted but cannot be sent: %v", data, err)
			}
		}
	})
}
