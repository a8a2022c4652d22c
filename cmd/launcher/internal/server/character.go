package server

import (
	"reflect"
	"sync"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/runner"
)

// liveCharacter is the last good content of the config file. The file is read
// at each use, which sees any way of replacing it and costs an idle server nothing.
type liveCharacter struct {
	runner *runner.Runner
	flag   string
	log    *zap.Logger

	mu        sync.Mutex
	good      *config.Character
	complaint string // the last one logged
}

func loadCharacter(r *runner.Runner, flag string, log *zap.Logger) (*liveCharacter, error) {
	c := &liveCharacter{runner: r, flag: flag, log: log}
	var err error
	c.good, err = c.read()
	return c, err
}

func (c *liveCharacter) current() *config.Character {
	c.mu.Lock()
	defer c.mu.Unlock()
	character, err := c.read()
	switch {
	case err != nil && err.Error() != c.complaint:
		c.complaint = err.Error()
		c.log.Error("the config is broken, so the last good one stays in use", zap.Error(err))
	case err == nil && (c.complaint != "" || !reflect.DeepEqual(character, c.good)):
		c.good, c.complaint = character, ""
		c.log.Info("the config has changed, and applies from the next run", zap.String("file", character.LLM.File))
	}
	return c.good
}

// read refuses a file that a plain run would refuse. With no file at all, each
// request names its model.
func (c *liveCharacter) read() (*config.Character, error) {
	if c.flag == "" {
		c.flag = c.runner.ConfigPath("") // from here on, its absence is an error
	}
	character, err := c.runner.LoadCharacter(c.flag)
	if err == nil && c.flag != "" {
		_, err = c.runner.Prepare(character, runner.Request{})
	}
	return character, err
}
