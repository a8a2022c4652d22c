package codex

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
)

// patchedFiles gives a patch as its lines that name a file, such as "Add File: a.txt", or whole if it has none.
func patchedFiles(patch string) string {
	var files strings.Builder
	for line := range strings.Lines(patch) {
		namesFile := match.HasAnyPrefix(line, "*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
		if namesFile && files.Len() <= provider.MaxStepText {
			files.WriteString(strings.TrimPrefix(line, "*** "))
		}
	}
	if files.Len() == 0 {
		return patch
	}
	return strings.TrimSpace(files.String())
}

// literal is a string of JavaScript that is whole where it stands, and has no variable in it.
const literal = `("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`(?:[^`\\\\$]|\\\\(?s:.)|\\$[^{`\\\\])*`" + `)\s*[,})]`

// scriptCall matches each call of a tool. Its groups are a command and a patch that are written out.
var scriptCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\btools\.(?:exec_command\(\s*\{\s*["']?cmd["']?\s*:\s*` + literal + `|apply_patch\(\s*` + literal + `|\w+\()`)
})

// maxScript is the longest script that is looked into.
const maxScript = 64 << 10

// readScript counts the calls of tools in a script. If each is a command or a patch that is
// written out, it gives those, a line for each. Otherwise it gives the script as it is.
func readScript(script string) (readable string, calls int) {
	if len(script) > maxScript {
		return script, 0
	}
	found := scriptCall().FindAllStringSubmatch(script, -1)
	var lines []string
	for _, call := range found {
		text, known := unquoteScript(call[1] + call[2])
		if !known {
			return script, len(found)
		}
		if call[2] != "" {
			text = patchedFiles(text)
		}
		lines = append(lines, text)
	}
	return cmp.Or(strings.Join(lines, "\n"), script), len(found)
}

// unquoteScript knows the escapes that JavaScript shares with Go, and those of quotes.
func unquoteScript(quoted string) (string, bool) {
	if quoted == "" {
		return "", false
	}
	var text strings.Builder
	for rest := quoted[1 : len(quoted)-1]; rest != ""; {
		if len(rest) > 1 && rest[0] == '\\' && strings.IndexByte("'\"`$/", rest[1]) >= 0 {
			text.WriteByte(rest[1])
			rest = rest[2:]
			continue
		}
		char, _, after, err := strconv.UnquoteChar(rest, 0)
		if err != nil {
			return "", false
		}
		text.WriteRune(char)
		rest = after
	}
	return text.String(), true
}
