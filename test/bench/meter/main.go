// Command meter runs a command and writes its wall time and CPU time, in
// nanoseconds, and its peak resident memory, in KiB, to a file:
//
//	meter FILE COMMAND [ARG...]
//
// It is a program of its own because Linux starts a process's peak at the size
// of its parent, and the benchmark is larger than the launcher.
package main

import (
	"fmt"
	"log"
	"os"
	"syscall"
	"time"
)

func main() {
	file, argv := os.Args[1], os.Args[2:]
	began := time.Now()
	pid, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		log.Fatalf("cannot start %s: %v", argv[0], err)
	}
	var status syscall.WaitStatus
	var used syscall.Rusage
	if _, err := syscall.Wait4(pid, &status, 0, &used); err != nil {
		log.Fatal(err)
	}
	figures := fmt.Sprintln(time.Since(began).Nanoseconds(), used.Utime.Nano()+used.Stime.Nano(), used.Maxrss)
	if err := os.WriteFile(file, []byte(figures), 0o600); err != nil {
		log.Fatal(err)
	}
	os.Exit(status.ExitStatus())
}
