// Package providertest has what the unit tests of several providers share.
package providertest

import (
	"encoding/json"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Observer keeps what it is told. It is not safe for concurrent use.
type Observer struct {
	Busy    bool
	Saved   json.RawMessage // the last checkpoint
	Tools   []provider.ToolCall
	Windows []provider.QuotaWindow
	Notices []string
}

// Alive keeps whether the attempt is busy.
func (o *Observer) Alive(busy bool) { o.Busy = busy }

// Checkpoint keeps the checkpoint.
func (o *Observer) Checkpoint(_ string, saved json.RawMessage) { o.Saved = saved }

// Progress keeps nothing.
func (o *Observer) Progress(int, func() string) {}

// ToolCalled adds the call.
func (o *Observer) ToolCalled(call provider.ToolCall) { o.Tools = append(o.Tools, call) }

// Quota keeps the windows.
func (o *Observer) Quota(windows []provider.QuotaWindow) { o.Windows = windows }

// Notice adds the message.
func (o *Observer) Notice(message string) { o.Notices = append(o.Notices, message) }

// ByModel sums the tokens of calls.
func ByModel(calls []usage.Call) map[string]pricing.Tokens {
	sums := map[string]pricing.Tokens{}
	for _, call := range calls {
		sums[call.Model] = sums[call.Model].Add(call.Tokens)
	}
	return sums
}

// Reason is a failure's reason, or "" for none.
func Reason(failure *provider.Failure) provider.Reason {
	if failure == nil {
		return ""
	}
	return failure.Reason
}
