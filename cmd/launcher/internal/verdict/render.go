package verdict

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/cmd/launcher/internal/report"
	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/internal/text/plaintext"
)

const noValue = "-"

// Write renders the result as text, json, markdown or html.
func (r *Result) Write(out io.Writer, format string) error {
	var text strings.Builder
	switch strings.ToLower(format) {
	case "", "text", "table":
		r.writeProse(&text, "note: ", plaintext.Printable, table.Table.WriteText)
	case "markdown":
		text.WriteString("### Verdict\n\n")
		r.writeProse(&text, "- ", plaintext.Markdown, table.Table.WriteMarkdown)
	case "html":
		r.writePage(&text)
	case "json":
		if err := json.MarshalWrite(&text, r, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err != nil {
			return err
		}
		text.WriteString("\n")
	default:
		return fmt.Errorf("a verdict has no --output %s; use text, json, markdown or html", format)
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (r *Result) writeProse(out *strings.Builder, bullet string, escape func(string) string, write func(table.Table, *strings.Builder)) {
	if r.Scope != "" {
		out.WriteString(escape(r.Scope) + "\n\n")
	}
	for _, c := range r.Comparisons {
		out.WriteString(escape(c.Sentence) + "\n\n")
	}
	write(r.armsTable(), out)
	out.WriteString("\n" + r.method() + "\n")
	if len(r.Notes) > 0 {
		out.WriteString("\n")
	}
	for _, note := range r.Notes {
		out.WriteString(bullet + escape(note) + "\n")
	}
}

func (r *Result) armsTable() table.Table {
	t := table.Table{Header: []string{"arm", "verdict", "runs", "judged", "passed", "rate", "cost", "per pass"}, Figures: 6}
	for i, arm := range r.Arms {
		verdict, rate, cost, perPass := "baseline", noValue, report.Dollars(arm.Cost), noValue
		if i > 0 {
			verdict = string(r.Comparisons[i-1].Verdict)
		}
		if arm.Judged > 0 {
			rate = report.Percent(float64(arm.Passed) / float64(arm.Judged))
		}
		if arm.Unpriced > 0 {
			cost = "≥" + strings.TrimPrefix(cost, "<")
		}
		if arm.CostPerPass != nil {
			perPass = report.Dollars(*arm.CostPerPass)
		}
		t.Rows = append(t.Rows, []string{arm.Name, verdict, report.Grouped(arm.Runs), report.Grouped(arm.Judged), report.Grouped(arm.Passed), rate, cost, perPass})
	}
	return t
}
