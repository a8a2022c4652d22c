package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"rig.internal/launcher/usage"
)

// Export writes the fleet's events from a time on as a ledger, oldest first, having sent the pod's
// own. warn hears of what is left out. After an error, what was written is not all.
func (s *Store) Export(ctx context.Context, out io.Writer, since time.Time, warn func(string)) error {
	return s.use(func(c *connection) error {
		unsent := c.sendEvents(ctx, warn)
		if ctx.Err() != nil || isTimeout(unsent) {
			return unsent
		}
		e := exporter{connection: c, out: out}
		from := max(since.UnixMilli(), time.Now().Add(-retention).UnixMilli())
		if err := e.copyFrom(ctx, from); err != nil {
			return err
		}
		if unsent != nil {
			warn("this pod's latest events may be left out: " + s.explain(unsent).Error())
		}
		if e.damaged > 0 {
			warn(fmt.Sprintf("the fleet's store %s: damaged events left out: %d", s, e.damaged))
		}
		if e.lostAt > 0 {
			warn(fmt.Sprintf("the fleet's store %s was found emptied at %s; a pod's events are left out until its next run, `serve` or `launcher flush`",
				s, time.UnixMilli(e.lostAt).UTC().Format(time.RFC3339)))
		}
		if e.droppedUntil >= from {
			warn(fmt.Sprintf("the fleet's store %s is full, and has dropped the events up to %s; raise maxBytes in its hash %s",
				s, time.UnixMilli(e.droppedUntil).UTC().Format(time.RFC3339), totalsKey))
		}
		return nil
	})
}

type exporter struct {
	*connection
	out io.Writer

	lastKey      string // of the last event written
	damaged      int
	droppedUntil int64
	lostAt       int64
}

func (e *exporter) copyFrom(ctx context.Context, from int64) error {
	for begin, previous := fmt.Sprintf("[%013d", from), ""; ; begin = "(" + previous {
		page, _, err := e.call(ctx, pageScript(), eventsKey, totalsKey, begin)
		switch {
		case err != nil:
			return err
		case len(page) < 2 || len(page) > 2 && page[len(page)-1] <= previous:
			return errReply
		case len(page) == 2:
			e.droppedUntil, _ = strconv.ParseInt(page[0], 10, 64)
			e.lostAt, _ = strconv.ParseInt(page[1], 10, 64)
			return e.checkKept(ctx)
		}
		for _, member := range page[2:] {
			if err := e.write(member); err != nil {
				return err
			}
		}
		previous = page[len(page)-1]
	}
}

// checkKept tells the end of the events from a store that was emptied while they were read.
func (e *exporter) checkKept(ctx context.Context) error {
	err := e.add(ctx, e.lastKey, nil)
	if errors.Is(err, errLost) {
		return errors.New("it was emptied while it was read; try again")
	}
	return err
}

// write passes on an event of a newer release too, as a ledger would.
func (e *exporter) write(member string) error {
	at, rest, _ := strings.Cut(member, " ")
	id, line, _ := strings.Cut(rest, " ")
	event, err := usage.Entry{Line: []byte(line)}.Decode()
	key := at + " " + id
	isSound := errors.Is(err, usage.ErrNewerEvent) || err == nil && keyOf(&event) == key
	switch {
	case !isSound || strings.ContainsAny(line, "\r\n"):
		e.damaged++
		return nil
	case key == e.lastKey:
		return nil
	}
	e.lastKey = key
	_, err = io.WriteString(e.out, line+"\n")
	return err
}
