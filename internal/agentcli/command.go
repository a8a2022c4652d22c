package agentcli

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// InCommand returns the name of a CLI that a shell's command line runs so that
// it may call a model, or "". The line may be cut short.
func InCommand(line string) (name string) {
	if !mentionsProgram(line) {
		return ""
	}
	// Of a line that does not parse, the statements before the fault are still returned.
	file, _ := syntax.NewParser(syntax.RecoverErrors(maxOpenConstructs)).Parse(strings.NewReader(line), "")
	if file == nil {
		return ""
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, isCall := node.(*syntax.CallExpr); isCall && name == "" {
			name = InArgv(argvOf(call))
		}
		return name == ""
	})
	return name
}

// maxOpenConstructs is how many quotes and brackets a cut may have left open.
const maxOpenConstructs = 8

// mentionsProgram spares nearly every command line the parser.
func mentionsProgram(line string) bool {
	for program := range programs {
		if strings.Contains(line, program) {
			return true
		}
	}
	return false
}

// argvOf leaves out of each word what only the shell could expand.
func argvOf(call *syntax.CallExpr) []string {
	argv := make([]string, len(call.Args))
	for i, word := range call.Args {
		argv[i] = literal(word.Parts)
	}
	return argv
}

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		}
	}
	return text.String()
}
