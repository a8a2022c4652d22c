package config

import (
	"slices"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
)

var (
	// personaKeys are the keys of a character that no chart has a use for.
	personaKeys   = []string{"personality", "lore", "style"}
	characterKeys = slices.Concat(personaKeys, []string{"tools", "mcpServers", "workDir"})
	// podKeys are keys of "llm" that many a chart has too, for its container.
	podKeys = []string{"command", "extraArgs", "env", "settings"}
)

// warnNotRead warns of a member of "llm", a profile or a hop that is no key of it.
func (v value) warnNotRead(at level) {
	_, isKey := v.reader.keys.find(v.Key)
	_, isProvider := v.reader.catalog.Find(v.Key)
	isHop := at != inHop && isProvider && v.Kind == document.Object
	switch {
	case isKey:
		v.warnf(codeUnknownKey, "is not read here; move it directly under llm")
	case v.isOneOf(characterKeys):
		v.warnf(codeUnknownKey, "is not read here; move it out beside llm (in TOML, above the first table)")
	case isHop:
		v.warnf(codeUnknownKey, "is not read here; move this hop under providers")
	default:
		v.warnUnknown(v.reader.keys.names(at))
	}
}

func (v value) warnUnknown(known []string) {
	v.warnf(codeUnknownKey, "unknown key, ignored; did you mean %q?", nearest(v.Key, known))
}

// warnIfAmongNames warns of a key that stands where the name of a hop or a
// profile belongs, and says whether it did. A hop may still be called "search".
func (v value) warnIfAmongNames(each level) bool {
	k, isKey := v.reader.keys.find(v.Key)
	isEmpty := v.unset() || v.Kind == document.Object && len(v.Children) == 0
	switch {
	case !isKey || isEmpty || v.holdsAKey():
		return false
	case k.level > each:
		v.warnf(codeMisplacedKey, "is not read here; move it directly under llm")
	case each == inHop:
		v.warnf(codeMisplacedKey, "is not read beside a hop; move it into the hop, or directly under llm")
	default:
		v.warnf(codeMisplacedKey, "is not read beside a profile; move it into the profile, or directly under llm")
	}
	return true
}

// holdsAKey says whether the value is an object with some key of "llm".
func (v value) holdsAKey() bool {
	return slices.ContainsFunc(v.Children, func(child *document.Node) bool {
		_, isKey := v.reader.keys.find(child.Key)
		return isKey
	})
}

// warnBesideLLM warns of each key of "llm" that stands in the character itself.
func (v value) warnBesideLLM() {
	for _, child := range v.Children {
		switch member := v.member(child); {
		case member.isKeyOfLLM():
			member.warnf(codeMisplacedKey, "is not read outside llm, so it has no effect; move it under llm (in TOML, below [llm])")
		case sameKey(child.Key, "character") && child.Kind == document.Object:
			member.warnf(codeMisplacedKey, "is not read, as llm stands beside it; move llm under character")
		}
	}
}

// warnBesideCharacter warns of each of a character's keys that stands in the
// Helm values around it, if there are any.
func (v value) warnBesideCharacter() {
	if v.Node == nil {
		return
	}
	for _, child := range v.Children {
		switch member := v.member(child); {
		case member.isKeyOfLLM() && !member.isOneOf(podKeys):
			member.warnf(codeMisplacedKey, "is not read outside llm, so it has no effect; move it under character.llm")
		case sameKey(child.Key, "llm") && member.holdsAKey(), member.isOneOf(personaKeys) && !member.unset():
			member.warnf(codeMisplacedKey, "is not read outside character, so it has no effect; move it under character")
		}
	}
}

// isKeyOfLLM says whether a member outside "llm" seems meant for it. Other
// programs read the same file, so "search: {enabled: true}" is left to them.
func (v value) isKeyOfLLM() bool {
	k, isKey := v.reader.keys.find(v.Key)
	if !isKey || v.unset() {
		return false
	}
	if v.Kind != document.Object && v.Kind != document.List {
		return true
	}
	trial := &reader{catalog: v.reader.catalog, keys: v.reader.keys}
	k.read(&chain.Config{}, value{Node: v.Node, reader: trial})
	return len(trial.problems) == 0 && len(v.Children) > 0
}
