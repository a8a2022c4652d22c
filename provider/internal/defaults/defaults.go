// Package defaults fills in what a caller left out of a provider.Request, so
// that no provider has to check.
package defaults

import (
	"context"
	"encoding/json"
	"os"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

// Fill returns the request with the built-in prices, the current directory and
// an observer that ignores everything, where it has none of its own.
func Fill(request provider.Request) provider.Request {
	if request.Prices == nil {
		request.Prices, _ = pricing.Load("") // only an overlay can fail
	}
	if request.Workdir == "" {
		request.Workdir, _ = os.Getwd()
	}
	if request.Observer == nil {
		request.Observer = noObserver{}
	}
	return request
}

// WithScratch calls run with the filled request. If that has no scratch
// directory it gets a temporary one: the files there may hold a credential.
func WithScratch(ctx context.Context, request provider.Request, run func(context.Context, provider.Request) provider.Result) provider.Result {
	if request.Scratch == "" {
		dir, err := os.MkdirTemp("", "launcher-")
		if err != nil {
			return provider.Result{Failure: provider.Failf(provider.Unavailable, "cannot make a scratch directory: %v", err)}
		}
		defer func() { _ = os.RemoveAll(dir) }()
		request.Scratch = dir
	}
	return run(ctx, Fill(request))
}

type noObserver struct{}

func (noObserver) Alive(bool)                         {}
func (noObserver) Checkpoint(string, json.RawMessage) {}
func (noObserver) Progress(int, func() string)        {}
func (noObserver) ToolCalled(provider.ToolCall)       {}
func (noObserver) Quota([]provider.QuotaWindow)       {}
func (noObserver) Notice(string)                      {}
