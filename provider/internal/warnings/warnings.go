// Package warnings collects the warnings of one attempt.
package warnings

import (
	"fmt"
	"slices"

	"rig.internal/launcher/internal/text/plaintext"
)

const (
	// Max is the most lines that a List has.
	Max = 20
	// maxLength has room for a quoted message of 1,000 bytes and the words around it.
	maxLength = 1200
	overflow  = "further warnings were left out"
)

// List is a bounded list of warnings without repeats, each masked and on one line.
type List struct {
	Mask  plaintext.Masker
	Lines []string
}

// Add adds warnings. If there are too many, the last line says so.
func (l *List) Add(warnings ...string) {
	for _, warning := range warnings {
		switch line := l.Mask.Line(warning, maxLength); {
		case slices.Contains(l.Lines, line):
		case len(l.Lines) < Max:
			l.Lines = append(l.Lines, line)
		default:
			l.Lines[Max-1] = overflow
		}
	}
}

// Addf adds a formatted warning.
func (l *List) Addf(format string, args ...any) { l.Add(fmt.Sprintf(format, args...)) }
