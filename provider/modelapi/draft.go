package modelapi

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// draftOverhead is about what a draft costs in memory besides its text.
	draftOverhead = 128
	// maxDraftDepth is far below any field that streams. A deeper value is taken as it comes.
	maxDraftDepth = 8
)

var (
	// wordMembers hold a model's words, in which a piece may well repeat the one before.
	wordMembers = []string{"content", "text", "thinking", "reasoning", "reasoning_content", "summary", "refusal", "arguments", "partial_json"}
	// labelMembers come whole, though some servers send them with every piece.
	labelMembers = []string{"id", "type", "role", "format"}
)

// draft is a JSON value that a stream brings in pieces. It knows few fields by
// name, so that those of servers yet to come survive too.
type draft struct {
	raw     jsontext.Value // unless it has members or items
	members map[string]*draft
	items   []*draft
	byIndex map[string]*draft // the latest item that came with each index

	depth int
	size  *int // of all the drafts of one answer
}

func newDraft() *draft { return &draft{size: new(int)} }

func (d *draft) child() *draft {
	*d.size += draftOverhead
	return &draft{depth: d.depth + 1, size: d.size}
}

// member returns a member, which it adds if need be.
func (d *draft) member(name string) *draft {
	if d.members == nil {
		d.members = map[string]*draft{}
	}
	if d.members[name] == nil {
		*d.size += len(name)
		d.members[name] = d.child()
	}
	return d.members[name]
}

// get returns a member that is neither a list nor an object, if it has a value.
func (d *draft) get(name string) jsontext.Value {
	if d.members[name] == nil {
		return nil
	}
	return present(d.members[name].raw)
}

func (d *draft) newItem() *draft {
	d.items = append(d.items, d.child())
	return d.items[len(d.items)-1]
}

// set puts a value in the place of any before it.
func (d *draft) set(value jsontext.Value) {
	*d.size += len(value) - len(d.raw)
	d.raw, d.members, d.items, d.byIndex = value.Clone(), nil, nil, nil
}

// update sets each member that has a value. A stream's counts only grow, so a zero is no news.
func (d *draft) update(members object) {
	for name, value := range members {
		if present(value) != nil && string(value) != "0" {
			d.member(name).set(value)
		}
	}
}

// merge adds the next piece of each member.
func (d *draft) merge(pieces object) {
	if d.members == nil {
		d.members = map[string]*draft{}
	}
	for name, piece := range pieces {
		d.member(name).add(name, piece)
	}
}

func (d *draft) add(name string, piece jsontext.Value) {
	switch kind := piece.Kind(); {
	case kind == 'n':
	case kind == '"' && d.items != nil:
		d.addItem(textPart(piece))
	case kind == '"' && d.raw.Kind() == '"':
		d.addText(name, piece)
	case kind == '{' && d.depth < maxDraftDepth:
		d.merge(decodeOrZero[object](piece))
	case kind == '[' && d.depth < maxDraftDepth:
		d.addItems(decodeOrZero[[]jsontext.Value](piece))
	default:
		d.set(piece)
	}
}

// addText joins two strings while they are still escaped, as a character may be split between them.
func (d *draft) addText(name string, piece jsontext.Value) {
	labelled := slices.Contains(labelMembers, name) && present(d.raw) != nil
	repeated := !slices.Contains(wordMembers, name) && string(piece) == string(d.raw)
	if !labelled && !repeated {
		*d.size += len(piece) - len(`""`)
		d.raw = append(d.raw[:len(d.raw)-1], piece[1:]...)
	}
}

// textPart is for a content that is now a string and now a list of parts, as Mistral's is.
func textPart(text jsontext.Value) object {
	if present(text) == nil {
		return nil
	}
	return object{"type": jsontext.Value(`"text"`), "text": text}
}

func (d *draft) addItems(pieces []jsontext.Value) {
	if len(pieces) > 0 && d.raw.Kind() == '"' {
		words := d.raw
		d.set(nil)
		d.addItem(textPart(words))
	}
	for _, piece := range pieces {
		switch {
		case *d.size > maxReplyBytes:
			return
		case piece.Kind() == '{':
			d.addItem(decodeOrZero[object](piece))
		default:
			d.newItem().set(piece)
		}
	}
}

func (d *draft) addItem(piece object) {
	if len(piece) == 0 {
		return
	}
	index := string(present(piece["index"]))
	item := d.byIndex[index]
	if item == nil || !item.continuesWith(piece) {
		item = d.newItem()
	}
	if d.byIndex == nil {
		d.byIndex = map[string]*draft{}
	}
	// A piece with no index belongs to the latest item, if to any.
	d.byIndex[index], d.byIndex[""] = item, item
	item.merge(piece)
}

// continuesWith tells more of a list's item from the start of the next. The
// index cannot: Gemini sends none, and OpenRouter one for several items.
func (d *draft) continuesWith(piece object) bool {
	differs := func(name string) bool {
		return d.get(name) != nil && present(piece[name]) != nil && string(d.get(name)) != string(piece[name])
	}
	indexed := present(piece["index"]) != nil
	if function := d.members["function"]; function != nil {
		renamed := function.get("name") != nil && present(decodeOrZero[object](piece["function"])["name"]) != nil
		return !renamed || !differs("id") && (indexed || present(piece["id"]) != nil)
	}
	sealed := d.get("signature") != nil || d.get("data") != nil
	if sealed || differs("type") || differs("id") {
		return false
	}
	return indexed || slices.ContainsFunc([]string{"text", "thinking", "summary", "signature"}, func(name string) bool { return piece[name] != nil })
}

// value returns what has come so far, for encode.
func (d *draft) value() any {
	switch {
	case d.items != nil:
		items := make([]any, len(d.items))
		for i, item := range d.items {
			items[i] = item.value()
		}
		return items
	case d.members != nil:
		members := make(map[string]any, len(d.members))
		for name, member := range d.members {
			members[name] = member.value()
		}
		return members
	case len(d.raw) == 0:
		return nil
	}
	return d.raw
}
