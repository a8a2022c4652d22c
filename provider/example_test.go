package provider_test

import (
	"context"
	"fmt"

	"rig.internal/launcher/provider"
)

// A provider that is stopped asks its context why, and fails with that reason.
func ExampleInterruption() {
	ctx, stop := context.WithCancelCause(context.Background())
	fmt.Println(provider.Interruption(ctx) == nil)

	stop(provider.Failf(provider.Timeout, "the attempt ran for %s", "20m"))
	fmt.Println(provider.Interruption(ctx))
	// Output:
	// true
	// timeout: the attempt ran for 20m
}
