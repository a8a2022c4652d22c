//go:build system

package main

import "testing"

// This is a system test because the small disk needs user namespaces.
func TestADiskThatFillsInMidTaskReplaysNothing(t *testing.T) {
	t.Parallel()
	result := playKinds(options{seed: 1, episodes: 16, parallel: 4}, diskKinds)
	assertSound(t, result, disksFilled, tasksResumed, tasksHandedOn)
}
