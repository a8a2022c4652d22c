package conductor

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"go.uber.org/zap"
)

// maxLive is how many live events may wait; later ones are dropped.
const maxLive = 256

// liveQueue feeds one goroutine, so that live events arrive in order.
type liveQueue struct {
	mu      sync.Mutex
	closed  bool
	bodies  chan []byte // nil until the first event
	abort   context.CancelFunc
	drained chan struct{}
}

// Live sends an event if its type is listed. It never blocks or tries twice.
func (c *Client) Live(eventType string, event any) {
	if !c.Configured() || !slices.Contains(c.config.LiveEvents, eventType) {
		return
	}
	body, err := json.Marshal(event)
	if err != nil {
		c.log.Warn("cannot encode a live event", zap.String("type", eventType), zap.Error(err))
		return
	}
	queue := &c.live
	queue.mu.Lock()
	defer queue.mu.Unlock()
	if queue.closed {
		return
	}
	if queue.bodies == nil {
		ctx, abort := context.WithCancel(context.Background())
		queue.bodies, queue.abort, queue.drained = make(chan []byte, maxLive), abort, make(chan struct{})
		go c.sendLive(ctx)
	}
	select {
	case queue.bodies <- body:
	default:
	}
}

func (c *Client) sendLive(ctx context.Context) {
	defer close(c.live.drained)
	failing := false
	for body := range c.live.bodies {
		err := c.post(ctx, "", body)
		if err != nil && !failing && ctx.Err() == nil {
			c.log.Warn("live events are not reaching the conductor", zap.Error(err))
		}
		failing = err != nil
	}
}

// Close waits for the live events that are on their way, until ctx ends.
func (c *Client) Close(ctx context.Context) {
	queue := &c.live
	queue.mu.Lock()
	started := queue.bodies != nil && !queue.closed
	queue.closed = true
	queue.mu.Unlock()
	if !started {
		return
	}
	defer queue.abort()
	close(queue.bodies)
	select {
	case <-queue.drained:
	case <-ctx.Done():
	}
}
