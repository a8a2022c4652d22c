// Package table lays out rows of text for a terminal or as Markdown.
package table

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"rig.internal/launcher/internal/text/plaintext"
)

// Table has plain text in its cells, which each format escapes. No row is
// longer than the header.
type Table struct {
	Header []string
	Rows   [][]string
	Total  []string // a last row that stands out; nil if there is none
	// Figures is how many of the last columns are aligned to the right.
	Figures int
}

// IsFigure says whether a column is aligned to the right.
func (t Table) IsFigure(column int) bool { return column >= len(t.Header)-t.Figures }

func (t Table) lines() [][]string {
	all := slices.Concat([][]string{t.Header}, t.Rows)
	if t.Total != nil {
		all = append(all, t.Total)
	}
	return all
}

// WriteText writes aligned columns, two spaces apart.
func (t Table) WriteText(out *strings.Builder) {
	lines, widths := t.lines(), make([]int, len(t.Header))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], Width(plaintext.Printable(cell)))
		}
	}
	for _, line := range lines {
		cells := make([]string, len(line))
		for i, cell := range line {
			cell = plaintext.Printable(cell)
			if padding := strings.Repeat(" ", widths[i]-Width(cell)); t.IsFigure(i) {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		out.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
}

// Width is how many columns of a terminal printable text takes.
func Width(text string) int {
	if utf8.RuneCountInString(text) == len(text) {
		return len(text) // uniseg takes many times as long over ASCII, and a report may have a million rows
	}
	return uniseg.StringWidth(text)
}

// WriteMarkdown writes a table as GitHub and GitLab read it.
func (t Table) WriteMarkdown(out *strings.Builder) {
	left := "|---"
	if t.Figures > 0 {
		left = "|:--"
	}
	for n, line := range t.lines() {
		for _, cell := range line {
			cell = plaintext.Markdown(cell)
			if isTotal := n > len(t.Rows); isTotal && cell != "" {
				cell = "**" + cell + "**"
			}
			out.WriteString("| " + cell + " ")
		}
		out.WriteString("|\n")
		if n == 0 {
			out.WriteString(strings.Repeat(left, len(line)-t.Figures) + strings.Repeat("|--:", t.Figures) + "|\n")
		}
	}
}

// Cut shortens printable text to a width, and marks the cut.
func Cut(text string, width int) string {
	if Width(text) <= width {
		return text
	}
	return Head(text, width-1) + "…"
}

// Head is the longest start of a text that fits a width.
func Head(text string, width int) string {
	rest, used := text, 0
	for {
		_, after, size, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		if used += size; used > width || rest == "" {
			return text[:len(text)-len(rest)]
		}
		rest = after
	}
}
