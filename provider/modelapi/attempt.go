package modelapi

import (
	"cmp"
	"context"
	"time"

	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

// attempt is the state of one Run.
type attempt struct {
	api      *api
	request  provider.Request
	to       target
	fields   parameters
	images   []image
	schema   *replyschema.Schema // nil if any reply will do
	sentBack int
	talk     conversation
	tools    *toolbox
	log      *steps.Log
	model    string // that answered last, or else was asked for
	payer    payerEvidence
	warnings warnings.List
	// deadline is when the chain will end the attempt; zero if it never will.
	deadline time.Time
}

func newAttempt(api *api, request provider.Request, to target) *attempt {
	fields, leftOut := api.parametersFor(request, to)
	a := &attempt{api: api, request: request, to: to, fields: fields, warnings: warnings.List{Mask: request.Mask}}
	a.warnings.Add(leftOut...)
	a.log, a.model = steps.New(request), fields.model
	return a
}

func (a *attempt) run(ctx context.Context) provider.Result {
	tools, err := a.prepare()
	if err != nil {
		return provider.Result{Failure: provider.Failf(provider.Unavailable, "%v", err)}
	}
	a.deadline = deadlineOf(ctx, a.request.Settings)
	a.checkpoint()
	a.setWaiting(true)
	servers := connectServers(ctx, a.request, a.to.credential)
	defer servers.close()
	a.tools = newToolbox(append(tools, servers.tools()...))
	if a.api.maxTools > 0 && a.api.servesOwnModel(a.request, a.to) {
		a.warnings.Add(a.tools.keepFirst(a.api.maxTools)...)
	}

	room := a.fields.maxTokens
	failure := a.converse(ctx)
	if a.fields.maxTokens < room {
		a.warnings.Addf("maxTokens was lowered to %d, as the server refused %d", a.fields.maxTokens, room)
	}
	for _, server := range servers {
		a.warnings.Add(server.warnings.Lines...)
	}
	result := a.log.Finish(failure, a.warnings)
	result.Model, result.Effort, result.Billing = a.model, a.fields.effort, a.billing()
	result.SentBack = a.sentBack
	return result
}

// prepare does all that can fail before anything is started, and returns the HTTP tools.
func (a *attempt) prepare() (tools []tool, err error) {
	if a.schema, err = schemaOf(a.request.Settings); err != nil {
		return nil, err
	}
	if a.images, err = loadImages(a.request.Images); err != nil {
		return nil, err
	}
	a.fields.format = a.api.formatFor(a.schema, a.request, a.to)
	a.begin()
	return httpTools(a.request.Agent.Tools)
}

func (a *attempt) billing() usage.Billing { return a.to.billing(a.request, a.payer) }

// setWaiting says whether the silence that follows has a time limit of its own.
func (a *attempt) setWaiting(waiting bool) {
	a.log.SetWaiting(waiting)
	a.log.Alive()
}

func deadlineOf(ctx context.Context, settings provider.Settings) time.Time {
	deadline, limited := ctx.Deadline()
	timeout := time.Now().Add(time.Duration(settings.TimeoutMs) * time.Millisecond)
	if settings.TimeoutMs > 0 && (!limited || timeout.Before(deadline)) {
		return timeout
	}
	return deadline
}

// converse alternates model calls and tool calls until the model has replied.
func (a *attempt) converse(ctx context.Context) *provider.Failure {
	var latestWords string
	for {
		if interruption := provider.Interruption(ctx); interruption != nil {
			return interruption
		}
		answer, failure := a.ask(ctx)
		if failure == nil {
			failure = a.unusable(answer)
		}
		if failure != nil {
			return failure
		}
		for _, kind := range answer.dropped {
			a.warnings.Addf("a part of the answer was dropped: its type is %.40q", kind)
		}
		a.fields.extended = a.fields.extended || answer.extended
		latestWords = cmp.Or(answer.text, latestWords)
		a.request.Observer.Progress(a.log.Turns(), func() string { return latestWords })

		if len(answer.toolCalls) == 0 && answer.ending() != endedPaused {
			if ended, failure := a.takeReply(answer); ended {
				return failure
			}
			continue
		}
		// The limits come before the tools, whose results no model would see.
		if failure := a.log.Limit(steps.Main); failure != nil {
			a.warnOfUnmade(answer.toolCalls)
			return failure
		}
		if len(answer.toolCalls) > 0 {
			a.talk.answer(a.callTools(ctx, answer.toolCalls))
		}
	}
}

// unusable says why an answer is neither a reply nor a way to go on, or returns nil.
func (a *attempt) unusable(answer reply) *provider.Failure {
	switch ending, callsTools := answer.ending(), len(answer.toolCalls) > 0; {
	case ending == endedRefused && answer.refusalCategory != "":
		return provider.Failf(provider.Refusal, "%s refused the request (%.40s)", a.model, answer.refusalCategory)
	case ending == endedRefused:
		return provider.Failf(provider.Refusal, "%s refused the request", a.model)
	case ending == endedInvalid:
		return provider.Failf(provider.BadReply, "the server marked the answer as invalid (%s)", answer.stopReason)
	case ending == endedCutOff && callsTools:
		return provider.Failf(provider.BadReply, "a tool call was cut off at the token limit, and was not made; raise maxTokens")
	case ending == endedForTools && !callsTools:
		return provider.Failf(provider.BadReply, "the answer ended for a tool call, but held none that could be read")
	}
	return nil
}

func (a *attempt) warnOfUnmade(calls []toolCall) {
	for _, call := range calls {
		a.warnings.Addf("the run stopped before its last call of %.64q was made", call.name)
	}
}

// callTools keeps the model's order, as one call may depend on another's effect.
func (a *attempt) callTools(ctx context.Context, calls []toolCall) []toolResult {
	results := make([]toolResult, 0, len(calls))
	for i, call := range calls {
		if ctx.Err() != nil {
			a.warnOfUnmade(calls[i:])
			break
		}
		start := time.Now()
		step := a.log.OpenTool(steps.Tool{ToolCall: provider.ToolCall{Name: call.name, Input: call.input}}, steps.Main, start)
		a.log.Alive()
		result := a.tools.call(ctx, call)
		if result.failed && ctx.Err() != nil {
			a.log.SetUnfinished(step)
		} else {
			a.log.SetOutput(step, result.shown)
		}
		a.log.Close(step, time.Time{}, result.failed)
		a.log.Rested()
		if timer, ok := a.request.Observer.(provider.ToolObserver); ok {
			timer.ToolEnded(call.name, result.failed, time.Since(start))
		}
		for _, dropped := range result.dropped {
			a.warnings.Addf("of a result of %s, the model was not given %s", call.name, dropped)
		}
		results = append(results, result)
	}
	return results
}
