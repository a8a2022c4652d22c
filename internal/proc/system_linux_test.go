package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/prometheus/procfs"
)

func TestAProcessIsReadAsProcfsReadsItWhateverItsName(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"plain", "a) Z 1 (b) ", "two\nlines", ")"} {
		link := filepath.Join(t.TempDir(), name)
		if err := os.Symlink("/bin/sh", link); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command(link, "-c", "echo; read -r _")
		cmd.Args[0] = "sh"
		stdin, _ := cmd.StdinPipe()
		stdout, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = stdout.Read(make([]byte, 1)) // by now it has its name
		entry, _ := procfs.NewProc(cmd.Process.Pid)
		stat, _ := entry.Stat()

		got, err := readProcess(cmd.Process.Pid)

		want := Process{Pid: stat.PID, Name: name, parent: os.Getpid(), session: stat.Session, started: int64(stat.Starttime)}
		if got != want || err != nil {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
		_ = stdin.Close()
		_ = cmd.Wait()
	}
}

// FuzzStat holds that no name shifts the fields after it, and that a file cut short before the start time is refused.
func FuzzStat(f *testing.F) {
	f.Add("claude", byte('S'), int32(1), int32(7), uint16(12), int64(8841), uint8(0))
	f.Add("a) Z 1 (b) ", byte('Z'), int32(0), int32(-1), uint16(2), int64(1)<<40, uint8(9))
	f.Add("two\nlines", byte('Z'), int32(9), int32(9), uint16(1), int64(0), uint8(40))
	f.Fuzz(func(t *testing.T, name string, state byte, parent, session int32, threads uint16, started int64, cut uint8) {
		if state < 'A' || state > 'z' {
			return
		}
		named := "42 (" + name + ") "
		fields := fmt.Sprintf("%c %d 41 %d 0 -1 4194304 87 0 0 0 3 5 0 0 20 0 %d 0", state, parent, session, threads)
		got, err := parseStat(42, fmt.Appendf(nil, "%s%s %d 2654208 388 18446744073709551615 0 0\n", named, fields, started))
		want := Process{Pid: 42, Name: name, parent: int(parent), session: int(session), started: started}
		want.ended = state == 'X' || state == 'Z' && threads == 1
		if got != want || err != nil {
			t.Errorf("got %#v and %v, want %#v", got, err, want)
		}
		if got, err := parseStat(42, []byte(named+fields[:min(int(cut), len(fields))])); err == nil {
			t.Errorf("cut short, it gives %#v", got)
		}
	})
}
