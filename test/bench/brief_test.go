package main

import "testing"

func TestEachMadeUpSessionGivesAFullBriefInEveryRun(t *testing.T) {
	t.Parallel()
	for _, h := range handoffs() {
		interleave(1, h.byLauncher(t, 3e6))
	}
}
