package conductor

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/disk"
)

// Refused is an event that was set aside.
type Refused struct {
	EventID string    `json:"eventId"`
	At      time.Time `json:"at"`
	Cause   string    `json:"cause"`
}

type storedCause struct {
	Version int `json:"version"`
	Refused
}

func (o outbox) causeFile(id string) string {
	return strings.TrimSuffix(o.aside(id), ".json") + ".cause"
}

func (c *Client) setAside(id string, cause error) error {
	if err := disk.MakeDir(c.outbox.asideDir(), true); err != nil {
		return err
	}
	// On a full disk the event still moves, and the log has the cause.
	_ = writeDurably(c.outbox.causeFile(id), storedCause{formatVersion, Refused{id, c.now().UTC(), cause.Error()}})
	if err := os.Rename(c.outbox.pending(id), c.outbox.aside(id)); err != nil {
		return err
	}
	c.log.Warn("an event was set aside; `launcher flush --requeue` sends it again", zap.String("eventId", id), zap.Error(cause))
	return disk.SyncDir(c.outbox.asideDir())
}

// SetAside lists the events that were refused for good.
func (c *Client) SetAside() ([]Refused, error) {
	ids, err := eventsIn(c.outbox.asideDir())
	refused := make([]Refused, len(ids))
	for i, id := range ids {
		var stored storedCause
		if data, err := os.ReadFile(c.outbox.causeFile(id)); err != nil || decode(data, &stored) != nil {
			stored.Cause = "its cause could not be read"
		}
		refused[i] = Refused{EventID: id, At: stored.At, Cause: stored.Cause}
	}
	return refused, err
}

// Requeue makes every event that was set aside pending again, and counts them.
func (c *Client) Requeue() (int, error) {
	refused, err := c.SetAside()
	if err != nil || len(refused) == 0 {
		return 0, err
	}
	moved := 0
	for _, event := range refused {
		err := os.Rename(c.outbox.aside(event.EventID), c.outbox.pending(event.EventID))
		if errors.Is(err, fs.ErrNotExist) {
			continue // another launcher moved it
		}
		if err != nil {
			return moved, err
		}
		_ = os.Remove(c.outbox.causeFile(event.EventID))
		moved++
	}
	return moved, disk.SyncDir(c.outbox.dir)
}
