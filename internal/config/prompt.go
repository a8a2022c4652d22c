package config

import (
	"strings"

	"rig.internal/launcher/internal/config/document"
)

// readSystemPrompt is empty for a config that describes no character, so that
// bare headings never replace a CLI's own prompt.
func readSystemPrompt(root value, hasTools bool) string {
	prose := func(parent value, key string) string { return strings.TrimSpace(parent.field(key).prose()) }
	personality, lore := prose(root, "personality"), readLore(root.field("lore"))
	language, tone, format := "English", "helpful", "concise"
	if style := root.field("style"); style.holds(document.Object) {
		language, tone, format = prose(style, "language"), prose(style, "tone"), prose(style, "format")
	} else if personality == "" && len(lore) == 0 {
		return ""
	}
	parts := []string{
		personality,
		section("Background knowledge", lore...),
		section("Style", labelled("Language: ", language), labelled("Tone: ", tone), labelled("Format: ", format)),
	}
	if hasTools {
		parts = append(parts,
			section("Available tools")+"\nYou have tools. Use them when they are relevant.",
			section("Rules",
				"Look facts up with your tools; do not guess.",
				"Ask when you are unsure.",
				"Confirm the actions that you take."))
	}
	if language != "" {
		parts = append(parts, "- Always reply in "+language+".")
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

func readLore(lore value) []string {
	if !lore.unset() && lore.Kind == document.String {
		return []string{lore.prose()}
	}
	return readEach(lore.items(), value.prose)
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
