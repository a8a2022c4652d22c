package config

import "rig.internal/launcher/chain"

// Warning is something in a config that can be run, but is probably a mistake.
type Warning struct {
	Code    string // its kind, as "launcher check" names it
	File    string
	Line    int
	Field   string // empty if it is about the file
	Problem string // what is wrong, and the fix
}

// The kinds of warning.
const (
	codeUnknownKey    = "unknown-key"
	codeMisplacedKey  = "misplaced-key"
	codeTimeUnit      = "time-unit"
	codeModelSpelling = "model-spelling"
	codeCutText       = "cut-text"
	codeNullPath      = "null-path"
	codeEncoding      = "encoding"
)

// Message is the warning without its file and line.
func (w Warning) Message() string {
	if w.Field == "" {
		return w.Problem
	}
	return w.Field + ": " + w.Problem
}

func (w Warning) String() string {
	return (&chain.ConfigError{File: w.File, Line: w.Line, Field: w.Field, Problem: w.Problem}).Error()
}
