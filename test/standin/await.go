package standin

import "context"

// awaitCount waits until a count reaches want, and says whether it did. The
// function progress returns the count, and a channel that closes when it grows.
func awaitCount(ctx context.Context, want int, progress func() (int, <-chan struct{})) bool {
	for {
		count, grown := progress()
		if count >= want {
			return true
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return false
		}
	}
}
