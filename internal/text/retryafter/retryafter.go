// Package retryafter reads how long an HTTP server asks its client to wait.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// Parse returns the wait, at most limit, and whether the header asks for one.
// Retry-After is seconds or a date. The model APIs' finer Retry-After-Ms wins.
func Parse(header http.Header, now time.Time, limit time.Duration) (wait time.Duration, asked bool) {
	count := func(name string, unit time.Duration) (time.Duration, bool) {
		n, err := strconv.ParseFloat(header.Get(name), 64)
		return time.Duration(min(n*float64(unit), float64(limit))), err == nil && n >= 0
	}
	if wait, asked := count("Retry-After-Ms", time.Millisecond); asked {
		return wait, true
	}
	if wait, asked := count("Retry-After", time.Second); asked {
		return wait, true
	}
	date, err := http.ParseTime(header.Get("Retry-After"))
	if err != nil {
		return 0, false
	}
	return min(max(date.Sub(now), 0), limit), true
}
