package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// probe sends HEAD to where events are posted. That shows whether the conductor
// is there, but not that it would take an event. The address that it returns
// has no password or query, and is empty if there is no conductor.
func probe(ctx context.Context, base *url.URL) (address, warning string, err error) {
	if base == nil {
		return "", "", nil
	}
	address = (&url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path}).String()
	status, err := head(ctx, base.JoinPath("api", "events").String())
	switch {
	case err != nil:
		return address, "", fmt.Errorf("it does not answer (%w)", err)
	case status == http.StatusNotFound:
		return address, "it answers 404 to HEAD /api/events: either it routes only POST there, or the address is wrong", nil
	case status/100 == 3:
		return address, fmt.Sprintf("it answers %d, a redirect; give the final address", status), nil
	case status/100 == 2, status == http.StatusMethodNotAllowed, status == http.StatusNotImplemented, status == http.StatusBadRequest:
		return address, "", nil
	}
	return address, "", fmt.Errorf("it does not serve (%d %s)", status, http.StatusText(status))
}

func head(ctx context.Context, address string) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, address, nil)
	if err != nil {
		return 0, errors.New("its address is malformed")
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return 0, errors.Unwrap(err) // the wrapper quotes the address
	}
	_ = response.Body.Close()
	return response.StatusCode, nil
}
