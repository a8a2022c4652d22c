package conductor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/zap"

	"rig.internal/launcher/internal/disk"
	"rig.internal/launcher/internal/text/savedtext"
	"rig.internal/launcher/usage"
)

// formatVersion is the version of every file in the outbox.
const formatVersion = 1

var errNewerFormat = errors.New("written by a newer release; upgrade the launcher")

// outbox is a directory:
//
//	EVENT.json             a pending event; never rewritten, so it is its own lock
//	backoff                when to try the conductor next
//	set-aside/EVENT.json   an event that was refused, and beside it EVENT.cause
type outbox struct{ dir string }

// entry is a pending event. It is stored whole and given its format when sent.
type entry struct {
	Version int            `json:"version"`
	Event   jsontext.Value `json:"event"`
}

// Backlog counts the events that the conductor has not accepted.
type Backlog struct {
	Pending  int `json:"pending"`
	SetAside int `json:"setAside"`
	// Err says why the outbox could not be listed. The counts may then be too low.
	Err error `json:"-"`
}

// Keep makes an event pending, durably, even if only another launcher knows the
// conductor's address. An event that is already pending or set aside is left as it is.
func (c *Client) Keep(event *usage.Event) error {
	path := c.outbox.pending(event.EventID)
	for _, place := range []string{path, c.outbox.aside(event.EventID)} {
		if _, err := os.Stat(place); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	body, err := json.Marshal(event, jsonOptions)
	if err != nil {
		return err
	}
	return writeDurably(path, entry{Version: formatVersion, Event: body})
}

// Backlog counts what is in the outbox.
func (c *Client) Backlog() Backlog {
	pending, pendingErr := eventsIn(c.outbox.dir)
	aside, asideErr := eventsIn(c.outbox.asideDir())
	err := cmp.Or(pendingErr, asideErr)
	if err != nil {
		c.log.Warn("cannot count the events in the outbox", zap.Error(err))
	}
	return Backlog{Pending: len(pending), SetAside: len(aside), Err: err}
}

func (o outbox) asideDir() string         { return filepath.Join(o.dir, "set-aside") }
func (o outbox) pending(id string) string { return filepath.Join(o.dir, url.QueryEscape(id)+".json") }
func (o outbox) aside(id string) string {
	return filepath.Join(o.asideDir(), url.QueryEscape(id)+".json")
}

// queue lists the pending events, the one that has waited longest first.
func (o outbox) queue() ([]string, error) {
	ids, err := eventsIn(o.dir)
	since := make(map[string]int64, len(ids))
	for _, id := range ids {
		if info, err := os.Stat(o.pending(id)); err == nil {
			since[id] = info.ModTime().UnixNano()
		}
	}
	slices.SortStableFunc(ids, func(a, b string) int { return cmp.Compare(since[a], since[b]) })
	return ids, err
}

// toBack keeps an event that always fails from standing in the way of others.
func (o outbox) toBack(id string, now time.Time) { _ = os.Chtimes(o.pending(id), now, now) }

// delivered records a 2xx. Removing a file works on a full disk too.
func (o outbox) delivered(id string) error {
	if err := os.Remove(o.pending(id)); err != nil {
		return err
	}
	return disk.SyncDir(o.dir)
}

func eventsIn(dir string) ([]string, error) {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, file := range files {
		name, isEvent := strings.CutSuffix(file.Name(), ".json")
		if id, err := url.QueryUnescape(name); isEvent && err == nil {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// decode reads a versioned file, and refuses one from a newer release.
func decode(data []byte, into any) error {
	data = savedtext.StripBOM(data) // someone may have mended it in an editor
	var header struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(data, &header, jsonOptions); {
	case err != nil:
		return err
	case header.Version > formatVersion:
		return fmt.Errorf("format version %d: %w", header.Version, errNewerFormat)
	case header.Version < 1:
		return errors.New("no format version")
	}
	return json.Unmarshal(data, into, jsonOptions)
}

func parseEntry(data []byte) (jsontext.Value, error) {
	var stored entry
	if err := decode(data, &stored); err != nil {
		return nil, err
	}
	if stored.Event.Kind() != '{' {
		return nil, errors.New("no event")
	}
	return stored.Event, nil
}
