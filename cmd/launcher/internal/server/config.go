package server

import (
	"reflect"
	"sync"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/run"
)

// liveConfig is the last good content of the config file. The file is read at
// each use, which sees any way of replacing it and costs an idle server nothing.
type liveConfig struct {
	machine *setup.Machine
	flag    string

	mu        sync.Mutex
	good      *setup.Setup
	complaint string // the last one logged
}

func loadConfig(machine *setup.Machine, flag string) (*liveConfig, error) {
	c := &liveConfig{machine: machine, flag: flag}
	var err error
	c.good, err = c.read()
	return c, err
}

// runner does runs on the current config.
func (c *liveConfig) runner() *run.Runner { return (*run.Runner)(c.current()) }

func (c *liveConfig) current() *setup.Setup {
	c.mu.Lock()
	defer c.mu.Unlock()
	loaded, err := c.read()
	switch {
	case err != nil && err.Error() != c.complaint:
		c.complaint = err.Error()
		c.machine.Log.Error("the config is broken, so the last good one stays in use", zap.Error(err))
	case err == nil && (c.complaint != "" || !reflect.DeepEqual(loaded.Character(), c.good.Character())):
		c.good, c.complaint = loaded, ""
		c.machine.Log.Info("the config has changed, and applies from the next run", zap.String("file", c.flag))
	}
	return c.good
}

// read refuses a file that a plain run would refuse. With no file at all, each
// request names its model.
func (c *liveConfig) read() (*setup.Setup, error) {
	if c.flag == "" {
		c.flag = c.machine.ConfigPath("") // from here on, its absence is an error
	}
	loaded, err := c.machine.Load(c.flag)
	if err != nil || loaded.IsBare() {
		return loaded, err
	}
	resolved, err := loaded.Resolve(setup.Choices{})
	if err != nil {
		return nil, err
	}
	return loaded, resolved.Validate()
}
