package claude

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/provider/internal/skim"
)

// cliTexts begin what the CLI writes in the user's name with no other mark.
var cliTexts = []string{
	"<system-reminder>", "<task-notification>", "<teammate-message", "<local-command-", "<command-name>", "<command-message>",
	"<bash-input>", "<bash-stdout>", "<bash-stderr>", "<ide_", "<user-prompt-submit-hook>", "[Request interrupted by user", "Stop hook feedback:",
}

// typedWords is what the user said in a "user" line, or "" if the line is the CLI's own.
func typedWords(line []byte) string {
	return wordsOf(line, line, skim.New(line).At("message").At("content").Value())
}

// queuedWords is typedWords for an attachment, which is how a message comes that was typed in mid-turn.
func queuedWords(line []byte) string {
	if !bytes.Contains(line, []byte(`"queued_command"`)) {
		return ""
	}
	attachment := skim.New(line).At("attachment").Value()
	if mode := skim.New(attachment).At("commandMode").Text(); mode != "" && mode != "prompt" {
		return ""
	}
	return wordsOf(line, attachment, skim.New(attachment).At("prompt").Value())
}

// wordsOf takes a line, its object that says who spoke, and the content.
func wordsOf(line, marks, content []byte) string {
	mark := func(name string) *skim.Reader { return skim.New(marks).At(name) }
	origin := mark("origin").At("kind").Text()
	if string(mark("isMeta").Value()) == "true" || origin != "" && origin != "human" || intake.IsDamaged(line) {
		return ""
	}
	if text := skim.New(content).Text(); text != "" {
		source := mark("promptSource").Text()
		switch {
		case source == "sdk" || source == "typed" || !match.HasAnyPrefix(text, cliTexts...):
			return unwrapped(text, source == "typed")
		case strings.HasPrefix(text, "<command-message>"): // a command that is a prompt; the CLI's own begin with their name
			return strings.TrimSpace(inTag(text, "command-name") + " " + inTag(text, "command-args"))
		}
		return ""
	}
	var texts []string
	parts := skim.New(content)
	for range parts.Elements {
		if text := parts.At("text").Text(); text != "" && !match.HasAnyPrefix(text, cliTexts...) {
			texts = append(texts, text)
		}
	}
	return unwrapped(strings.Join(texts, "\n\n"), false)
}

func inTag(text, tag string) string {
	_, text, _ = strings.Cut(text, "<"+tag+">")
	return text[:max(0, strings.LastIndex(text, "</"+tag+">"))]
}

var imageMentions = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\n\n@"[^"\n]*/image-\d+\.[a-z]+")+$`) })

// unwrapped undoes promptText and input.
func unwrapped(text string, interactive bool) string {
	if interactive && strings.HasSuffix(text, `"`) {
		text = imageMentions().ReplaceAllString(text, "")
		if word := strings.Trim(text, `"`); isQuitWord(word) {
			return word
		}
	}
	if strings.HasPrefix(text, " /") {
		return text[1:]
	}
	return text
}
