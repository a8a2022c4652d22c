package modelapi

import (
	"cmp"
	"context"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

// attempt is the state of one Run.
type attempt struct {
	api      *api
	request  provider.Request
	to       target
	fields   parameters
	talk     conversation
	tools    *toolbox
	result   provider.Result
	warnings warnings.List
	// deadline is when the chain will end the attempt; zero if it never will.
	deadline time.Time
}

func newAttempt(api *api, request provider.Request, to target) *attempt {
	fields, leftOut := api.parametersFor(request, to)
	a := &attempt{api: api, request: request, to: to, fields: fields, talk: api.open(request), warnings: warnings.List{Mask: request.Mask}}
	a.warnings.Add(leftOut...)
	a.result.Model = a.fields.model
	a.result.Billing = to.billing(request, a.fields.model)
	return a
}

func (a *attempt) run(ctx context.Context) provider.Result {
	tools, err := httpTools(a.request.Agent.Tools)
	if err != nil {
		return provider.Result{Failure: provider.Failf(provider.Unavailable, "%v", err)}
	}
	a.deadline = deadlineOf(ctx, a.request.Settings)
	a.checkpoint(false)
	a.request.Observer.Alive(true)
	servers := connectServers(ctx, a.request, a.to.credential)
	defer servers.close()
	a.tools = newToolbox(append(tools, servers.tools()...))

	a.result.Failure = a.converse(ctx)
	a.result.Effort = a.fields.effort
	for _, server := range servers {
		a.warnings.Add(server.warnings.Lines...)
	}
	a.result.Warnings = a.warnings.Lines
	return a.result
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
	for {
		if interruption := provider.Interruption(ctx); interruption != nil {
			return interruption
		}
		answer, failure := a.ask(ctx)
		if failure != nil {
			return failure
		}
		if answer.refused {
			return provider.Failf(provider.Refusal, "%s refused the request", a.result.Model)
		}
		a.result.Text = cmp.Or(answer.text, a.result.Text)
		a.request.Observer.Progress(a.result.Turns, func() string { return a.result.Text })

		// A tool call in a reply that was cut off may itself be cut short.
		if answer.cutOff {
			a.warnings.Add("the reply was cut off at the token limit; raise maxTokens or shorten the conversation")
		}
		if answer.cutOff || len(answer.toolCalls) == 0 {
			a.result.Text = answer.text
			return nil
		}
		// The limits come before the tools, whose results no model would see.
		if failure := a.limitReached(); failure != nil {
			return failure
		}
		a.talk.answer(a.callTools(ctx, answer.toolCalls))
	}
}

func (a *attempt) limitReached() *provider.Failure {
	if limit := a.request.Settings.MaxTurns; limit > 0 && a.result.Turns >= limit {
		return provider.Failf(provider.MaxTurns, "stopped after %d model calls (maxTurns)", limit)
	}
	if a.request.OverBudget != nil && a.request.OverBudget(a.result.Calls) {
		return provider.Failf(provider.Budget, "the run's budget is used up (maxBudgetUsd)")
	}
	return nil
}

// callTools keeps the model's order, as one call may depend on another's effect.
func (a *attempt) callTools(ctx context.Context, calls []toolCall) []toolResult {
	a.request.Observer.Alive(true)
	results := make([]toolResult, 0, len(calls))
	for _, call := range calls {
		if ctx.Err() != nil {
			break
		}
		a.request.Observer.ToolCalled(provider.ToolCall{Name: call.name, Input: call.input})
		start := time.Now()
		result := a.tools.call(ctx, call)
		if timer, ok := a.request.Observer.(provider.ToolObserver); ok {
			timer.ToolEnded(call.name, result.failed, time.Since(start))
		}
		results = append(results, result)
	}
	return results
}

// account enters an answer's usage in the result.
func (a *attempt) account(answer reply) {
	a.result.Turns++
	if answer.model != "" {
		a.result.Model = answer.model
		// A gateway's own name for a model can stand for one that is paid for.
		if a.result.Billing == usage.SelfHosted {
			a.result.Billing = a.to.billing(a.request, answer.model)
		}
	}
	if !answer.counted {
		a.result.Inexact = true
		a.warnings.Add("an answer came without usable token counts, so the run's totals may be short")
		return
	}
	a.result.Calls = append(a.result.Calls, usage.Call{Model: a.result.Model, Tokens: answer.tokens, Fast: answer.fast})
}
