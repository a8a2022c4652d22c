package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"golang.org/x/term"

	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/run"
)

// Where progress cannot be drawn over, a run gets freeLines of it, and then one in each lineInterval.
const (
	freeLines    = 20
	lineInterval = 5 * time.Second
	maxLineWidth = 160
)

// plainProgress is what a console needs to keep progress from flooding a log.
type plainProgress struct {
	lines    int
	last     string
	lastAt   time.Time
	held     string // the latest line, if it must wait its turn
	isTiming bool
}

func (c *console) showProgress(event run.LiveEvent) {
	doing := cmp.Or(strings.TrimSpace(event.Tool+" "+event.ToolInput), event.Text)
	if event.ToolResult != nil || doing == "" && !c.redraws {
		return
	}
	line := fmt.Sprintf("turn %d: %s", max(event.Turns, 1), cmp.Or(doing, "working"))
	if event.CostUSD != nil {
		line = fmt.Sprintf("$%.4f so far · %s", event.CostUSD.Float(), line)
	}
	line = "  " + harmless(line)

	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.redraws {
		c.held = table.Cut(line, maxLineWidth)
		c.writeHeld()
		return
	}
	width, _, err := term.GetSize(int(c.file.Fd()))
	if err != nil || width <= 1 {
		width = maxLineWidth
	}
	c.write(table.Cut(line, width-1), "")
}

// writeHeld writes the latest progress as soon as it may, so that a long tool is named even after a burst.
func (c *console) writeHeld() {
	wait := lineInterval - time.Since(c.lastAt)
	switch {
	case c.held == "" || c.held == c.last:
	case c.lines < freeLines || wait <= 0:
		c.write(c.held, "\n")
		c.lines++
		c.last, c.lastAt = c.held, time.Now()
	case !c.isTiming:
		c.isTiming = true
		time.AfterFunc(wait, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.isTiming = false
			c.writeHeld()
		})
	}
}
