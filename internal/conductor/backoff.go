package conductor

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

const (
	firstDelay = 5 * time.Second
	maxDelay   = 5 * time.Minute
)

// backoff is the conductor's record of failures, shared by all pending events.
// Any 2xx ends it.
type backoff struct {
	Version  int       `json:"version"`
	Failures int       `json:"failures"`
	Until    time.Time `json:"until"`
	// Asked says that Until comes from the conductor's own Retry-After.
	Asked bool   `json:"asked"`
	Cause string `json:"cause"`
}

func (o outbox) backoffFile() string { return filepath.Join(o.dir, "backoff") }

// backoff is zero if there is none, or it is damaged. After an error the file
// must be left alone: it may be sound, or a newer release's.
func (o outbox) backoff() (backoff, error) {
	data, err := os.ReadFile(o.backoffFile())
	if errors.Is(err, fs.ErrNotExist) {
		return backoff{}, nil
	}
	if err != nil {
		return backoff{}, err
	}
	var stored backoff
	if err := decode(data, &stored); errors.Is(err, errNewerFormat) {
		return backoff{}, err
	}
	return stored, nil
}

// holds says whether the backoff is running. One that ends further off than
// any can was written before the clock was set back.
func (b backoff) holds(now time.Time) bool {
	left := b.Until.Sub(now)
	return left > 0 && left <= maxRetryAfter
}

func (o outbox) clearBackoff() {
	if _, err := o.backoff(); err == nil {
		_ = os.Remove(o.backoffFile())
	}
}

// backOff doubles the delay, with jitter so that a fleet does not return at once.
// After an error the delay is not stored, and the next try only comes sooner.
func (o outbox) backOff(cause error, now time.Time) (time.Time, error) {
	last, err := o.backoff()
	failures := max(last.Failures, 0)
	delay := min(firstDelay<<min(failures, 10), maxDelay)
	next := backoff{Version: formatVersion, Failures: failures + 1, Until: now.Add(delay - rand.N(delay/4)), Cause: cause.Error()}
	if wait := retryAfter(cause); wait > 0 {
		next.Until, next.Asked = now.Add(wait), true
	}
	if err == nil {
		err = writeDurably(o.backoffFile(), next)
	}
	return next.Until, err
}

func retryAfter(cause error) time.Duration {
	if answer, ok := errors.AsType[*statusError](cause); ok {
		return answer.retryAfter
	}
	return 0
}
