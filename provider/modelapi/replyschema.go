package modelapi

import (
	"strings"

	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/provider/internal/steps"
)

// schemaOf returns nil for a hop that takes any reply.
func schemaOf(settings provider.Settings) (*replyschema.Schema, error) {
	if len(settings.ReplySchema) == 0 {
		return nil, nil
	}
	schema, err := replyschema.Parse(settings.ReplySchema)
	if err != nil {
		return nil, &provider.SettingError{Key: "replySchema", Problem: err.Error()}
	}
	return schema, nil
}

// formatFor returns the schema for the API's structured output, or nil if it must be asked for in words.
func (a *api) formatFor(schema *replyschema.Schema, request provider.Request, to target) []byte {
	// Another server, such as vLLM, holds every answer to the format, and so rules out tool calls.
	hasTools := len(request.Agent.Tools)+len(request.Agent.MCPServers) > 0
	if schema == nil || hasTools && !a.servesOwnModel(request, to) {
		return nil
	}
	if format, strict := a.strictSchema(schema); strict {
		return format
	}
	return nil
}

// begin opens the conversation, with the schema in the prompt unless the API holds the reply to it.
func (a *attempt) begin() {
	request := a.request
	if a.schema != nil && a.fields.format == nil {
		request.Prompt += "\n\n" + a.schema.Instructions()
	}
	a.talk = a.api.open(request, a.images)
}

// dropFormat asks in words for the format that an error rejects.
func (a *attempt) dropFormat(problem *apiError) bool {
	text := problem.complaint()
	named := match.ContainsAny(text,
		"response_format", "response format", "output_format", "output format", "output_config", "structured output", "schema", "grammar")
	if a.fields.format == nil || !named || strings.Contains(text, "effort") || a.tools.culprit(text) >= 0 {
		return false
	}
	a.fields.format = nil
	a.warnings.Add("replySchema is asked for in the prompt: " + problem.message)
	if a.log.Turns() == 0 {
		a.begin()
	} else {
		a.talk.say(a.schema.Instructions())
	}
	return true
}

// takeReply ends the attempt with a reply, unless that misses the schema and the model may try again.
func (a *attempt) takeReply(answer reply) (ended bool, failure *provider.Failure) {
	var miss error
	if a.schema != nil {
		_, miss = a.schema.Check(answer.text)
	}
	cutOff := answer.ending() == endedCutOff
	if miss == nil || a.sentBack == replyschema.MaxSendBacks {
		if answer.ending() == endedUnknown {
			a.warnings.Addf("the reply may not be whole: its stop reason is missing or unknown (%.40q)", answer.stopReason)
		}
		a.log.Replied(steps.Reply{Text: answer.text, CutOff: cutOff})
	}
	switch {
	case miss == nil:
		return true, nil
	case a.sentBack == replyschema.MaxSendBacks && cutOff:
		return true, provider.Failf(provider.BadReply, "the reply was cut off before it matched replySchema; raise maxTokens")
	case a.sentBack == replyschema.MaxSendBacks:
		problem := a.warnings.Mask.Line(miss.Error(), maxErrorMessage)
		return true, provider.Failf(provider.BadReply, "the reply does not match replySchema after %d tries: %s", a.sentBack+1, problem)
	}
	if limit := a.log.Limit(steps.Main); limit != nil {
		a.warnings.Add("the run stopped before a reply that missed replySchema was sent back")
		return true, limit
	}
	words := replyschema.SendBack(miss)
	// A server may ignore the format, and then the model has never seen the schema.
	if a.fields.format != nil && a.sentBack == 0 {
		words += "\n\n" + a.schema.Instructions()
	}
	a.sentBack++
	a.talk.say(words)
	return false, nil
}
