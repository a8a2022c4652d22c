package modelapi

// addChunk takes in one event of a Chat Completions stream.
func addChunk(s *assembly, _ string, chunk object) {
	// The last two are what a gateway adds.
	for _, name := range []string{"model", "service_tier", "provider", "extra_fields"} {
		s.answer.update(object{name: chunk[name]})
	}
	usage := chunk["usage"]
	if choices := decodeOrZero[[]object](chunk["choices"]); len(choices) > 0 {
		addChoice(s, choices[0])
		if present(usage) == nil {
			usage = choices[0]["usage"] // where Moonshot has it
		}
	}
	s.addUsage(usage)
	s.counted = s.counted || present(usage) != nil
}

func addChoice(s *assembly, piece object) {
	choices := s.answer.member("choices")
	if !s.began {
		s.began = true
		choices.newItem()
	}
	choice := choices.items[0]
	choice.update(object{"finish_reason": piece["finish_reason"], "error": piece["error"]})
	s.finished = choice.get("finish_reason") != nil || choice.get("error") != nil

	message, delta := choice.member("message"), decodeOrZero[object](piece["delta"])
	if delta == nil && message.members == nil {
		delta = decodeOrZero[object](piece["message"]) // a whole answer in one event
	}
	message.merge(delta)
	for name, value := range delta {
		if name != "role" && present(value) != nil && string(value) != "[]" {
			s.counted = false
		}
	}
}

func tidyChunks(s *assembly) {
	if !s.began {
		return
	}
	message := s.answer.member("choices").items[0].member("message")
	for _, call := range message.member("tool_calls").items {
		delete(call.members, "index")
	}
}
