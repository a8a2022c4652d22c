package harness

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// Disk is a small file system that holds a world's state directory.
type Disk struct {
	t        T
	ballast  string
	commands io.Writer
	answers  *bufio.Reader
}

// SmallDisk moves the state directory to a file system of its own, of the given
// size. It is mounted in a user namespace and reached through /proc, so it
// needs Linux but no privilege.
func (w *World) SmallDisk(megabytes int) *Disk {
	w.T.Helper()
	mountPoint := w.Path("disk")
	check(w.T, os.Mkdir(mountPoint, 0o700))
	holder := exec.Command("unshare", "--user", "--map-root-user", "--mount", "/bin/sh")
	holder.Env = []string{"PATH=/usr/bin:/bin", "DIR=" + mountPoint}
	holder.Stderr = os.Stderr
	commands, err := holder.StdinPipe()
	check(w.T, err)
	answers, err := holder.StdoutPipe()
	check(w.T, err)
	check(w.T, holder.Start())
	w.T.Cleanup(func() {
		_ = commands.Close()
		_ = holder.Wait()
	})

	root := fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, mountPoint)
	disk := &Disk{t: w.T, ballast: root + "/ballast", commands: commands, answers: bufio.NewReader(answers)}
	disk.do(fmt.Sprintf(`mount -t tmpfs -o size=%dm tmpfs "$DIR"`, megabytes))
	w.State = root + "/state"
	w.Env["LAUNCHER_STATE_DIR"] = w.State
	return disk
}

// Fill takes up all free space.
func (d *Disk) Fill() {
	d.t.Helper()
	file, err := os.OpenFile(d.ballast, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(d.t, err)
	defer file.Close()
	for block := make([]byte, 256<<10); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		check(d.t, err)
	}
}

// Free undoes Fill.
func (d *Disk) Free() {
	d.t.Helper()
	check(d.t, os.RemoveAll(d.ballast))
}

// MakeReadOnly forbids all writing, by root too.
func (d *Disk) MakeReadOnly() {
	d.t.Helper()
	d.do(`mount --options-source disable -o remount,ro,bind "$DIR" "$DIR"`)
}

func (d *Disk) do(command string) {
	d.t.Helper()
	_, _ = fmt.Fprintln(d.commands, command+" 2>&1; echo $?") // a failure shows in the answer
	if answer, _ := d.answers.ReadString('\n'); strings.TrimSpace(answer) != "0" {
		d.t.Fatalf("a small disk needs user namespaces; %s: %s", command, answer)
	}
}
