package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/run"
)

func TestPlainProgressIsNoFloodAndStillNamesALongTool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, err := os.Create(filepath.Join(t.TempDir(), "log"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		c := newConsole(file, false)
		defer close(c.out.queue)
		tool := func(input string) {
			c.showLive(run.LiveEvent{Type: run.CLIProgress, Turns: 2, Tool: "Bash", ToolInput: input, CostUSD: new(pricing.Dollar / 4)})
		}
		for n := range 1000 {
			tool(fmt.Sprint("quick ", n))
		}
		tool("make \x1b[2Jtest")
		time.Sleep(lineInterval + time.Second)
		tool("overtaken by the end")
		c.draw("completed")
		time.Sleep(time.Minute)

		text, err := os.ReadFile(file.Name())
		if err != nil {
			t.Fatal(err)
		}
		want := []string{"  $0.2500 so far · turn 2: Bash quick 19", "  $0.2500 so far · turn 2: Bash make  [2Jtest", "completed", ""}
		if diff := cmp.Diff(want, strings.Split(string(text), "\n")[freeLines-1:]); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestATerminalsProgressIsOneLineWithTheToolAndTheCost(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "terminal"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	c := newConsole(file, true)
	defer close(c.out.queue)
	c.showLive(run.LiveEvent{Type: run.CLIProgress})
	c.showLive(run.LiveEvent{Type: run.CLIProgress, Turns: 2, Tool: "Bash", ToolInput: "make\ntest", CostUSD: new(pricing.Dollar / 4)})
	c.draw("completed")
	if err := c.Sync(); err != nil {
		t.Fatal(err)
	}

	text, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"  turn 1: working", "  $0.2500 so far · turn 2: Bash make test", "completed\n"}
	if diff := cmp.Diff(want, strings.Split(string(text), "\r\x1b[K")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
