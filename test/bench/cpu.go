package main

import (
	"time"

	"golang.org/x/sys/unix"

	"rig.internal/launcher/test/harness"
)

// cpuShare watches a process for a while, and returns the percentage of a core that it used.
func cpuShare(t harness.T, pid int, window time.Duration) float64 {
	before, err := cpuTime(pid)
	must(t, err)
	time.Sleep(window)
	after, err := cpuTime(pid)
	must(t, err)
	return 100 * float64(after-before) / float64(window)
}

// cpuTime is what all of a process's threads have used, ended ones too, without
// its children. It is finer than the 10 ms of /proc/PID/stat.
func cpuTime(pid int) (time.Duration, error) {
	const schedulerClock = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used) // the id that clock_getcpuclockid(3) returns
	return time.Duration(used.Nano()), err
}
