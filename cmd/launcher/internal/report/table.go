package report

import (
	"slices"
	"strings"
	"unicode"

	"rig.internal/launcher/internal/text/plaintext"
)

// table is figures worded for people. Its cells are plain text: each format escapes them.
type table struct {
	header []string
	labels int // leading columns of text; the rest are figures, set to the right
	rows   [][]string
	total  []string // nil if there is none
}

func (t table) lines() [][]string {
	all := slices.Concat([][]string{t.header}, t.rows)
	if t.total != nil {
		all = append(all, t.total)
	}
	return all
}

func (t table) writeText(out *strings.Builder) {
	lines, widths := t.lines(), make([]int, len(t.header))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], width(plaintext.Printable(cell)))
		}
	}
	for _, line := range lines {
		cells := make([]string, len(line))
		for i, cell := range line {
			cell = plaintext.Printable(cell)
			if padding := strings.Repeat(" ", widths[i]-width(cell)); i < t.labels {
				cells[i] = cell + padding
			} else {
				cells[i] = padding + cell
			}
		}
		out.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
}

// width is the terminal columns of text: none for an accent, two for East Asian letters.
func width(text string) int {
	columns := 0
	for _, r := range text {
		switch {
		case r < unicode.MaxLatin1:
			columns++
		case unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana):
			columns += 2
		case !unicode.Is(unicode.Mn, r):
			columns++
		}
	}
	return columns
}

func (t table) writeMarkdown(out *strings.Builder) {
	for n, line := range t.lines() {
		for _, cell := range line {
			if cell = plaintext.Markdown(cell); n > len(t.rows) && cell != "" {
				cell = "**" + cell + "**"
			}
			out.WriteString("| " + cell + " ")
		}
		out.WriteString("|\n")
		if n == 0 {
			out.WriteString(strings.Repeat("|:--", t.labels) + strings.Repeat("|--:", len(line)-t.labels) + "|\n")
		}
	}
}

func (t table) writeHTML(p page) {
	line := func(tag string, cells []string) {
		p.raw("<tr>")
		for i, cell := range cells {
			if i < t.labels {
				p.tag(`<%s class="label"><span>%s</span></%[1]s>`, tag, cell)
			} else {
				p.tag(`<%s>%s</%[1]s>`, tag, cell)
			}
		}
		p.raw("</tr>\n")
	}
	p.raw(`<div class="scroll" tabindex="0"><table><thead>`)
	line("th", t.header)
	p.raw("</thead><tbody>")
	for _, row := range t.rows {
		line("td", row)
	}
	p.raw("</tbody>")
	if t.total != nil {
		p.raw("<tfoot>")
		line("td", t.total)
		p.raw("</tfoot>")
	}
	p.raw("</table></div>\n")
}
