package check

import (
	"slices"
	"strings"
)

const silenceMarker = "launcher-check:"

// wholeFile stands for every line.
const wholeFile = 0

// silences holds the codes that comments accept, by line.
type silences map[int][]string

// readSilences finds "launcher-check: ignore CODE,CODE", which covers its own
// line or, on a line of its own, the next that is no comment; and "ignore-file".
func readSilences(text string) silences {
	if !strings.Contains(text, silenceMarker) {
		return nil
	}
	found := silences{}
	var pending []string
	number := 0
	for line := range strings.Lines(text) {
		number++
		_, directive, _ := strings.Cut(strings.ToLower(line), silenceMarker)
		switch verb, rest, _ := strings.Cut(strings.TrimSpace(directive), " "); verb {
		case "ignore":
			pending = append(pending, codesOf(rest)...)
		case "ignore-file":
			found[wholeFile] = append(found[wholeFile], codesOf(rest)...)
		}
		if code := strings.TrimSpace(line); code != "" && code[0] != '#' && pending != nil {
			found[number], pending = pending, nil
		}
	}
	return found
}

// codesOf takes the list at the start of text; what follows it is the reason.
func codesOf(text string) []string {
	var codes []string
	for word := range strings.FieldsSeq(text) {
		for code := range strings.SplitSeq(word, ",") {
			codes = append(codes, strings.Trim(code, `"':;.}`))
		}
		if !strings.HasSuffix(word, ",") {
			break
		}
	}
	return codes
}

func (s silences) covers(finding Finding) bool {
	return slices.Contains(s[wholeFile], finding.Code) || slices.Contains(s[finding.Line], finding.Code)
}
