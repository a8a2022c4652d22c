package claude

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/usage"
)

func (cli) Recover(saved json.RawMessage) provider.Result {
	var from checkpoint
	if !intake.Decode(saved, &from) || from.Version != checkpointVersion {
		return provider.Result{Inexact: true, Warnings: []string{"the attempt's checkpoint is damaged or from another release, so its usage is unknown"}}
	}
	records := openTranscript(from)
	records.refresh()
	result := records.result(nil)
	mayHideATier := slices.ContainsFunc(result.Calls, func(call usage.Call) bool { return call.Summed })
	result.Inexact = result.Inexact || mayHideATier || !records.endedBetweenCalls()
	return result
}

// endedBetweenCalls says that the files prove that no response was cut off, as
// one would be in no total. They cannot prove it of a sub-agent.
func (t *transcript) endedBetweenCalls() bool {
	if len(sessionFiles(t.path)) > 1 {
		return false
	}
	var end ending
	added := intake.Tail{Path: t.path, Offset: t.Sizes[t.Session+".jsonl"]}
	for line := range added.Lines {
		end.read(line)
	}
	return end.totaled && end.resting && !end.retried
}

// ending is how a transcript leaves its main loop.
type ending struct {
	totaled bool // the totals came after the last response
	resting bool // it had replied, or its tool died in the CLI's shutdown
	retried bool // a response may have broken off
}

// The result of a shell command that the CLI ends as it exits starts as that of
// any killed one. Newer versions go on to say why it was killed.
const (
	killedCommand    = `"Exit code 137`
	killedByShutdown = "killed while Claude Code was shutting down"
)

func (e *ending) read(text []byte) {
	var line struct {
		Type    string `json:"type"`
		Subtype string `json:"subtype"`
		Message struct {
			StopReason string         `json:"stop_reason"`
			Content    jsontext.Value `json:"content"`
		} `json:"message"`
	}
	if !intake.Decode(text, &line) {
		e.resting = false
		return
	}
	switch {
	case line.Type == "assistant":
		e.totaled, e.resting = false, line.Message.StopReason == "end_turn"
		e.retried = e.retried || line.Message.StopReason == ""
	case line.Type == "user":
		// Order alone proves nothing: lines are written late, and the totals at once.
		var results []struct {
			Content jsontext.Value `json:"content"`
		}
		e.resting = false
		if intake.Decode(line.Message.Content, &results) && len(results) > 0 {
			result := string(results[0].Content)
			e.resting = strings.HasPrefix(result, killedCommand) && (e.totaled || strings.Contains(result, killedByShutdown))
		}
	case line.Type == "cost-state":
		e.totaled = true
	case line.Subtype == "api_error":
		e.retried = true
	}
}
