package warnings

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAFullListSaysSo(t *testing.T) {
	var list List
	var want []string
	for i := range Max {
		want = append(want, "warning "+strconv.Itoa(i))
		list.Addf("warning\n%d", i)
		list.Add(want...)
	}
	if diff := cmp.Diff(want, list.Lines); diff != "" {
		t.Errorf("with repeats (-want +got):\n%s", diff)
	}
	list.Add("one too many", "and another")
	if diff := cmp.Diff(append(want[:Max-1], overflow), list.Lines); diff != "" {
		t.Errorf("past the limit (-want +got):\n%s", diff)
	}
}
