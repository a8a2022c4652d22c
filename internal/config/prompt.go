package config

import (
	"strings"

	"rig.internal/launcher/internal/config/document"
)

// persona is the part of a character that becomes its system prompt.
type persona struct {
	personality string
	lore        []string
	style       *style // nil if the character has none
}

type style struct{ language, tone, format string }

func readPersona(root value) persona {
	p := persona{personality: strings.TrimSpace(root.field("personality").prose())}
	if lore := root.field("lore"); !lore.unset() && lore.Kind == document.String {
		p.lore = []string{lore.prose()}
	} else {
		for _, fact := range lore.items() {
			p.lore = append(p.lore, fact.prose())
		}
	}
	if v := root.field("style"); v.holds(document.Object) {
		read := func(key string) string { return strings.TrimSpace(v.field(key).prose()) }
		p.style = &style{read("language"), read("tone"), read("format")}
	}
	return p
}

// systemPrompt is empty for a config that describes no character, so that bare
// headings never replace a CLI's own prompt.
func (p persona) systemPrompt(hasTools bool) string {
	if p.personality == "" && len(p.lore) == 0 && p.style == nil {
		return ""
	}
	s := style{language: "English", tone: "helpful", format: "concise"}
	if p.style != nil {
		s = *p.style
	}
	parts := []string{
		p.personality,
		section("Background knowledge", p.lore...),
		section("Style", labelled("Language: ", s.language), labelled("Tone: ", s.tone), labelled("Format: ", s.format)),
	}
	if hasTools {
		parts = append(parts,
			section("Available tools")+"\nYou have tools. Use them when they are relevant.",
			section("Rules",
				"Look facts up with your tools; do not guess.",
				"Ask when you are unsure.",
				"Confirm the actions that you take."))
	}
	if s.language != "" {
		parts = append(parts, "- Always reply in "+s.language+".")
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

func section(heading string, bullets ...string) string {
	lines := []string{"## " + heading}
	for _, bullet := range bullets {
		if bullet = strings.TrimSpace(bullet); bullet != "" {
			lines = append(lines, "- "+bullet)
		}
	}
	return strings.Join(lines, "\n")
}

func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + text
}
