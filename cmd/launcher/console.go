package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"go.uber.org/zap/zapcore"
	"golang.org/x/term"

	"rig.internal/launcher/internal/eventlog"
	"rig.internal/launcher/run"
	"rig.internal/launcher/usage"
)

// console shows logs and a run's progress to a person: short lines, and under
// them one that is redrawn. It is a zapcore.Core.
type console struct {
	zapcore.LevelEnabler
	terminal *os.File
	out      *asyncWriter

	mu       sync.Mutex
	progress bool // the last line is one to draw over
}

func newConsole(terminal *os.File) *console {
	return &console{LevelEnabler: zapcore.InfoLevel, terminal: terminal, out: newAsyncWriter(terminal)}
}

func (c *console) With([]zapcore.Field) zapcore.Core { return c }

func (c *console) Sync() error { return c.out.Sync() }

func (c *console) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !c.Enabled(entry.Level) || entry.LoggerName == eventlog.Name {
		return checked
	}
	return checked.AddCore(entry, c)
}

func (c *console) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	line := entry.Message
	if entry.Level >= zapcore.WarnLevel {
		line = "warning: " + line
	}
	for _, field := range fields {
		values := zapcore.NewMapObjectEncoder()
		field.AddTo(values)
		if value, has := values.Fields[field.Key]; has && !strings.Contains(line, fmt.Sprint(value)) {
			line += fmt.Sprintf(" %s=%v", field.Key, value)
		}
	}
	c.draw(line, false)
	return nil
}

func (c *console) draw(line string, isProgress bool) {
	// A model's words must not drive the terminal.
	text := []rune(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, line))
	c.mu.Lock()
	defer c.mu.Unlock()
	erase, end := "", "\n"
	if c.progress {
		erase = "\r\x1b[K"
	}
	c.progress = isProgress
	if isProgress {
		if width, _, err := term.GetSize(int(c.terminal.Fd())); err == nil && width > 1 {
			text = text[:min(len(text), width-1)]
		}
		end = ""
	}
	_, _ = fmt.Fprint(c.out, erase, string(text), end)
}

func (c *console) showLive(event run.LiveEvent) {
	switch event.Type {
	case run.CLIStarted:
		c.draw(fmt.Sprintf("→ %s: %s", event.Hop, modelAndEffort(event.Model, event.Effort)), false)
	case run.CLIProgress:
		c.draw(fmt.Sprintf("  turn %d: %s", max(event.Turns, 1), cmp.Or(event.Tool, event.Text, "working")), true)
	case run.CLICompleted:
		if event.Outcome != usage.Completed {
			c.draw(fmt.Sprintf("✗ %s: %s: %s", event.Hop, cmp.Or(event.Reason, string(event.Outcome)), event.Error), false)
		}
	case run.ProviderExhausted:
		if event.Waiting {
			c.draw("… no hop can run now; waiting until "+event.RetryAt.Local().Format(time.DateTime), false)
		}
	}
}

// showCost draws the line that closes a run.
func (c *console) showCost(event usage.Event) {
	outcome := string(event.Outcome)
	if event.Reason != "" {
		outcome += " (" + event.Reason + ")"
	}
	if event.Hop == "" {
		c.draw(outcome+": no hop ran", false)
		return
	}
	cost := event.CostUSD.String()
	switch {
	case !event.Priced && event.CostUSD == 0:
		cost = "no price known"
	case !event.Priced || !event.Exact:
		cost = "at least " + cost
	}
	billing := string(event.Billing)
	if event.Billing == usage.Subscription {
		billing += ", at API prices"
	}
	line := fmt.Sprintf("%s on %s (%s) in %.1fs · turns %d · tokens %d in, %d out, %d cache read, %d cache write · %s (%s)",
		outcome, event.Hop, modelAndEffort(event.Model, event.Effort), float64(event.DurationMs)/1000, event.Turns,
		event.InputTokens, event.OutputTokens, event.CacheReadTokens, event.CacheCreationTokens, cost, billing)
	if event.SessionID != "" {
		line += " · session " + event.SessionID
	}
	c.draw(line, false)
}

func modelAndEffort(model, effort string) string {
	if effort == "" {
		return model
	}
	return model + " at " + effort
}
