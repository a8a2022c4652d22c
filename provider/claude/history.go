package claude

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/history"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/skim"
)

var _ provider.SessionReader = cli{}

// lostResult begins the result that a resume makes up for a call that has none.
const lostResult = `"[Tool call interrupted`

func (cli) ReadSession(ctx context.Context, request provider.Request, id string, visit func(provider.Step)) error {
	configDir := homeOf(request).configDir
	path := findTranscript(configDir, request.Workdir, id)
	if path == "" {
		return fmt.Errorf("%s has no transcript of the session %q", configDir, id)
	}
	s := &pastSession{Session: history.New[struct{}](ctx, visit), path: path, listed: map[string]bool{}, spawners: map[string]string{}}
	for _, file := range sessionFiles(path)[1:] {
		s.listAgent(file)
	}
	slices.SortStableFunc(s.agents, func(a, b pastAgent) int { return a.start.Compare(b.start) })
	s.read(path, nil)
	for len(s.agents) > 0 {
		s.readNextAgent()
	}
	return s.Finish()
}

// pastSession reads the files of a session that no attempt is following.
type pastSession struct {
	*history.Session[struct{}]
	path  string
	names skim.Names

	agents   []pastAgent       // that are still to be read, each whole at the time that it began
	listed   map[string]bool   // the names of the sub-agents' files
	spawners map[string]string // the sub-agent that made a call of the Agent tool, by the call's id
}

type pastAgent struct {
	path  string
	start time.Time
}

func (s *pastSession) listAgent(path string) {
	if len(s.listed) == maxAgents {
		s.Miss("%s has over %d sub-agents, and the rest were not read", s.path, maxAgents)
		return
	}
	agent, tail := pastAgent{path: path}, intake.Tail{Path: path}
	for text := range tail.Lines {
		if agent.start = parseTime(skim.New(text).At("timestamp").Word()); !agent.start.IsZero() {
			break
		}
	}
	s.agents, s.listed[filepath.Base(path)] = append(s.agents, agent), true
}

func (s *pastSession) readNextAgent() {
	path := s.agents[0].path
	s.agents = s.agents[1:]
	meta := agentMetaOf(path)
	s.read(path, &meta)
}

// readInheritedAgent reads a sub-agent whose file a fork has left with the session that it came from.
func (s *pastSession) readInheritedAgent(id string) {
	name, project := "agent-"+id+".jsonl", filepath.Dir(s.path)
	if s.listed[name] || len(s.listed) == maxAgents || filepath.Base(name) != name {
		return
	}
	s.listed[name] = true
	sessions, _ := os.ReadDir(project)
	for _, session := range sessions {
		path := filepath.Join(subagentsDir(filepath.Join(project, session.Name())), name)
		if session.IsDir() && (&intake.Tail{Path: path}).Grown() {
			meta := agentMetaOf(path)
			s.read(path, &meta)
			return
		}
	}
}

// pastLoop reads one transcript.
type pastLoop struct {
	*history.Loop[struct{}]
	session *pastSession
	agent   *agentMeta // nil in the main loop

	line       envelope
	at         time.Time // of the latest message
	response   string    // the id of the latest response
	answeredAt time.Time // and its time
	copying    bool      // the lines are those of the loop that it was forked from
	failed     bool      // its last request did
	// killed has the commands that were killed. Unless the model is then called, it was by the CLI's exit.
	killed []*history.Tool[struct{}]
}

func (s *pastSession) read(path string, agent *agentMeta) {
	l, tail := pastLoop{Loop: s.NewLoop(), session: s, agent: agent}, intake.Tail{Path: path}
	for text := range tail.Lines {
		if s.Stopped() {
			return
		}
		l.read(text)
	}
	if tail.Grown() && tail.Offset == 0 {
		s.Miss("cannot read %s", path)
	}
	l.closeKilled(true)
	l.End(l.at, l.failed)
}

func (l *pastLoop) read(text []byte) {
	s, line := l.session, &l.line
	line.skim(text, &s.names)
	l.copying = line.Type == "fork-context-ref" || l.copying && line.Type != "user"
	isMessage := line.Type == "user" || line.Type == "assistant" || line.Type == "attachment"
	if !isMessage || l.copying || line.Sidechain && l.agent == nil || s.Repeats(line.UUID) {
		return
	}
	l.at = cmp.Or(line.time(), l.at)
	for l.agent == nil && len(s.agents) > 0 && s.agents[0].start.Before(l.at) {
		l.EndResponse()
		s.readNextAgent()
	}
	switch {
	case line.Type == "assistant":
		l.readResponse(&line.Message)
	case line.Summary:
		l.Tell(provider.Step{Kind: provider.CompactionStep, Words: summaryOf(text), End: l.at})
	case line.Type == "attachment":
		if l.agent == nil {
			l.Prompt(queuedWords(text), l.at)
		}
	case !l.readResults(text):
		l.readPrompt(text)
	}
}

func (l *pastLoop) readPrompt(text []byte) {
	l.closeKilled(true)
	switch {
	case l.agent == nil:
		l.Prompt(typedWords(text), l.at)
	case l.Agent() == "" || l.failed || l.HasAnswered(): // it starts, or is sent back to work
		l.End(l.answeredAt, l.failed)
		l.failed = false
		l.BeginAgent(l.agent.task(promptOf(text)), l.session.spawners[l.agent.Call], l.at)
	}
}

func (l *pastLoop) readResponse(m *message) {
	if m.synthetic() && l.line.Error == "" {
		return
	}
	l.closeKilled(false)
	l.answeredAt = l.at
	if l.failed = m.synthetic(); l.failed {
		return
	}
	if l.agent != nil && l.Agent() == "" {
		l.BeginAgent(l.agent.task(""), l.session.spawners[l.agent.Call], l.at)
	}
	if m.ID != l.response || string(l.line.Block) == "0" {
		l.EndResponse()
	}
	l.response = m.ID
	for i := range m.Content {
		switch b := &m.Content[i]; {
		case b.Type == "text":
			l.Say(skim.New(b.Text).Head(provider.MaxStepText), l.at)
		case b.Type == "tool_use" && b.Name == replyTool: // a reply, and no work
			l.Say(string(b.Input), l.at)
		case b.Type == "tool_use":
			call, _ := toolOf(plaintext.Head(b.Name, maxMessage), b.Input)
			l.Open(b.ID, call, l.at)
			if spawners := l.session.spawners; l.agent != nil && isAgentTool(b.Name) && len(spawners) < maxAgents {
				spawners[b.ID] = l.Agent()
			}
		}
	}
}

func (l *pastLoop) readResults(text []byte) (found bool) {
	for i := range l.line.Message.Content {
		b := &l.line.Message.Content[i]
		if b.Type != "tool_result" {
			continue
		}
		found = true
		tool := l.Find(b.Answers)
		if tool == nil {
			continue
		}
		tool.Output, tool.Failed, tool.End = l.outputOf(tool.Tool.Name, b, text), b.Failed, l.at
		killed := b.Failed && bytes.HasPrefix(b.Result, []byte(killedCommand))
		if killed && !bytes.Contains(b.Result, []byte(killedByShutdown)) && len(l.killed) < history.MaxOpen {
			l.killed = append(l.killed, tool)
			continue
		}
		tool.Unfinished = b.endedByStop() || b.Failed && bytes.HasPrefix(b.Result, []byte(lostResult))
		l.Close(tool, l.at)
	}
	return found
}

func (l *pastLoop) closeKilled(byExit bool) {
	for _, tool := range l.killed {
		tool.Unfinished = byExit
		l.Close(tool, tool.End)
	}
	l.killed = nil
}

// outputOf looks past what the model was given where that is only the start of an output, or an answer in a frame.
func (l *pastLoop) outputOf(tool string, result *block, text []byte) (output string) {
	detail := func(name string) *skim.Reader { return skim.New(text).At("toolUseResult").At(name) }
	switch {
	case bytes.HasPrefix(result.Result, []byte(`"`+previewMark)):
		output = savedTail(filepath.Dir(l.session.path), detail("persistedOutputPath").Text())
	case isAgentTool(tool):
		if id := detail("agentId").Text(); id != "" {
			l.session.readInheritedAgent(id)
		}
		output = detail("content").ContentTail(provider.MaxStepText)
	}
	if output == "" {
		return skim.New(result.Result).ContentTail(provider.MaxStepText)
	}
	return output
}
