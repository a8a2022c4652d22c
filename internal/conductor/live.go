package conductor

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"go.uber.org/zap"
)

// maxLive is how many live events may wait; later ones are dropped.
const maxLive = 256

// liveQueue feeds one goroutine at a time, so that live events arrive in order.
type liveQueue struct {
	mu      sync.Mutex
	bodies  [][]byte
	drained chan struct{} // nil while no goroutine is sending
	failing bool          // the sender's own
}

// Live sends an event if its type is listed. It never blocks or tries twice.
func (c *Client) Live(eventType string, event any) {
	if !c.Configured() || !slices.Contains(c.config.LiveEvents, eventType) {
		return
	}
	body, err := json.Marshal(event, jsonOptions)
	if err != nil {
		c.log.Warn("cannot encode a live event", zap.String("type", eventType), zap.Error(err))
		return
	}
	queue := &c.live
	queue.mu.Lock()
	defer queue.mu.Unlock()
	if len(queue.bodies) < maxLive {
		queue.bodies = append(queue.bodies, body)
	}
	if queue.drained == nil {
		queue.drained = make(chan struct{})
		go c.sendLive()
	}
}

func (c *Client) sendLive() {
	for body := c.live.next(); body != nil; body = c.live.next() {
		err := c.post(context.Background(), "", body)
		if err != nil && !c.live.failing {
			c.log.Warn("live events are not reaching the conductor", zap.Error(err))
		}
		c.live.failing = err != nil
	}
}

// next returns nil once there is nothing to send, and the sender must then end.
func (q *liveQueue) next() (body []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.bodies) == 0 {
		close(q.drained)
		q.bodies, q.drained = nil, nil
		return nil
	}
	body, q.bodies = q.bodies[0], q.bodies[1:]
	return body
}

// AwaitLive waits for the live events that are on their way, until ctx ends.
func (c *Client) AwaitLive(ctx context.Context) {
	c.live.mu.Lock()
	drained := c.live.drained
	c.live.mu.Unlock()
	if drained == nil {
		return
	}
	select {
	case <-drained:
	case <-ctx.Done():
	}
}
