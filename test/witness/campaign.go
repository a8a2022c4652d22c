package main

import (
	"fmt"
	"os"
	"sync"

	"rig.internal/launcher/test/harness"
)

func runCampaign(o options, sessions []session) *report {
	result := newReport()
	slots := make(chan struct{}, o.parallel)
	var running sync.WaitGroup
	for _, s := range sessions {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			playSession(o, s, result)
		})
	}
	running.Wait()
	return result
}

func playSession(o options, s session, result *report) {
	var number int
	err := harness.Do(func(t harness.T) {
		w := harness.New(t)
		w.Binary, w.Keep = o.launcher, o.only > 0
		if s.cli != harness.Codex {
			w.UseClaude(s.cli)
		}
		if s.websocket {
			w.UseCodexWebsocket()
		}
		var previous *run
		for _, p := range s.plans {
			number = p.number
			r := &run{plan: p, session: s, world: w, previous: previous}
			r.play()
			result.add(r)
			if o.only > 0 {
				fmt.Fprintf(os.Stderr, "%s\n%s\n\n", r, r.details())
			}
			previous = r
		}
	})
	if err != nil {
		result.addDefect(unfinished, number, err.Error())
	}
}
