package table

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCellsStayTextAndLineUp(t *testing.T) {
	names := Table{Header: []string{"name", "note"}, Rows: [][]string{{"a\tb\x1b", ""}, {"x|y", "*z*"}}}
	figures := Table{
		Header:  []string{"name", "runs"},
		Rows:    [][]string{{"日本語", "1"}, {"e\u0301", "20"}, {"🚀", "300"}},
		Total:   []string{"", "321"},
		Figures: 1,
	}
	for name, test := range map[string]struct {
		write func(*strings.Builder)
		want  []string
	}{
		"names as text":       {names.WriteText, []string{`name      note`, `a\tb\x1b`, `x|y       *z*`}},
		"names as Markdown":   {names.WriteMarkdown, []string{`| name | note |`, `|---|---|`, `| a&#92;tb&#92;x1b |  |`, `| x\|y | \*z\* |`}},
		"figures as text":     {figures.WriteText, []string{"name    runs", "日本語     1", "e\u0301         20", "🚀       300", "         321"}},
		"figures as Markdown": {figures.WriteMarkdown, []string{"| name | runs |", "|:--|--:|", "| 日本語 | 1 |", "| e\u0301 | 20 |", "| 🚀 | 300 |", "|  | **321** |"}},
	} {
		var out strings.Builder
		test.write(&out)
		if diff := cmp.Diff(strings.Join(test.want, "\n")+"\n", out.String()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
