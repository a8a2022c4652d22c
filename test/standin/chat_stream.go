package standin

import "maps"

// chatStream splits a whole completion into the chunks that would bring it.
func chatStream(completion Object, withUsage bool) stream {
	chunk := func(choices ...any) Object {
		part := maps.Clone(completion)
		part["object"], part["choices"], part["usage"] = "chat.completion.chunk", append([]any{}, choices...), nil
		return part
	}
	s := stream{failure: Object{"error": Object{"type": "server_error", "message": "The server had an error while processing your request."}}}
	for _, choice := range objects(completion["choices"]) {
		message, _ := choice["message"].(Object)
		for i, delta := range chatDeltas(message) {
			part := chunk(Object{"index": 0, "delta": delta, "finish_reason": nil})
			if i < 2 {
				s.opening = append(s.opening, part)
			} else {
				s.content = append(s.content, part)
			}
		}
		last := maps.Clone(choice)
		last["delta"] = Object{}
		delete(last, "message")
		s.closing = append(s.closing, chunk(last))
	}
	if counts := chunk(); withUsage && completion["usage"] != nil {
		counts["usage"] = completion["usage"]
		s.closing = append(s.closing, counts)
	}
	s.closing = append(s.closing, nil)
	return s
}

// chatDeltas brings the words and each call's arguments in two pieces, and all else with the role.
func chatDeltas(message Object) []Object {
	first := maps.Clone(message)
	delete(first, "tool_calls")
	deltas := []Object{first}
	if text, isText := message["content"].(string); isText {
		first["content"] = ""
		for _, half := range halves(text) {
			deltas = append(deltas, Object{"content": half})
		}
	}
	for index, call := range objects(message["tool_calls"]) {
		opening, function := maps.Clone(call), maps.Clone(call["function"].(Object))
		opening["index"], opening["function"] = index, function
		deltas = append(deltas, Object{"tool_calls": []any{opening}})
		if arguments, isText := function["arguments"].(string); isText {
			function["arguments"] = ""
			for _, half := range halves(arguments) {
				deltas = append(deltas, Object{"tool_calls": []any{Object{"index": index, "function": Object{"arguments": half}}}})
			}
		}
	}
	return deltas
}

func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}
