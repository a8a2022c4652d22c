package modelapi

import "github.com/go-json-experiment/json/jsontext"

// addMessageEvent takes in one event of a Messages stream. Anthropic asks
// clients to pass over the kinds that they do not know.
func addMessageEvent(s *assembly, kind string, event object) {
	switch kind {
	case "message_start":
		message := decodeOrZero[object](event["message"])
		s.began = true
		s.addUsage(message["usage"])
		for _, block := range decodeOrZero[[]object](message["content"]) {
			startBlock(s, block)
		}
		updateMessage(s, message)
	case "content_block_start":
		index := string(event["index"])
		*s.answer.size += len(index)
		s.began, s.blocks[index] = true, startBlock(s, decodeOrZero[object](event["content_block"]))
	case "content_block_delta":
		addBlockDelta(s, s.blocks[string(event["index"])], decodeOrZero[object](event["delta"]))
	case "message_delta":
		updateMessage(s, decodeOrZero[object](event["delta"]))
		s.addUsage(event["usage"])
		s.finished = s.answer.get("stop_reason") != nil
		s.counted = s.counted || present(decodeOrZero[object](event["usage"])["output_tokens"]) != nil
	case "message_stop":
		s.closed = true
	}
}

// updateMessage leaves the content and the usage alone, which have their own rules.
func updateMessage(s *assembly, members object) {
	delete(members, "content")
	delete(members, "usage")
	s.answer.update(members)
}

func startBlock(s *assembly, members object) *draft {
	block := s.answer.member("content").newItem()
	for name, value := range members {
		block.member(name).set(value)
	}
	// A stream opens under the model that was asked, and only this block says that another took over.
	if plainText(members["type"]) == "fallback" {
		s.answer.update(object{"model": decodeOrZero[object](members["to"])["model"]})
	}
	return block
}

func addBlockDelta(s *assembly, block *draft, delta object) {
	if block == nil {
		s.answer.member("error").set(jsontext.Value(`{"message":"the stream adds to a block that it never began"}`))
		return
	}
	if citation := delta["citation"]; citation != nil {
		block.member("citations").newItem().set(citation)
		return
	}
	delete(delta, "type")
	block.merge(delta)
}

// tidyMessage turns the text of each tool's input into the input. One that is
// no JSON object stays text, so that the model can be told.
func tidyMessage(s *assembly) {
	for _, block := range s.answer.member("content").items {
		switch written := block.get("partial_json"); {
		case isObject(plainText(written)):
			block.member("input").set(jsontext.Value(plainText(written)))
		case written != nil:
			block.member("input").set(written)
		}
		delete(block.members, "partial_json")
	}
}
