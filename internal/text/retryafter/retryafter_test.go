package retryafter

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var now = time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)

func TestParse(t *testing.T) {
	type answer struct {
		Wait  time.Duration
		Asked bool
	}
	for _, row := range []struct {
		value, milliseconds string
		want                answer
	}{
		{"7", "", answer{7 * time.Second, true}},
		{"0.5", "", answer{500 * time.Millisecond, true}},
		{"1", "20", answer{20 * time.Millisecond, true}},
		{"Fri, 25 Dec 2026 10:01:30 GMT", "", answer{90 * time.Second, true}},
		{"Fri, 25 Dec 2026 09:00:00 GMT", "", answer{0, true}},
		{"1e300", "", answer{time.Hour, true}},
		{"-1", "", answer{}},
		{"NaN", "", answer{}},
		{"soon", "", answer{}},
		{"", "", answer{}},
	} {
		var got answer
		got.Wait, got.Asked = Parse(http.Header{"Retry-After": {row.value}, "Retry-After-Ms": {row.milliseconds}}, now, time.Hour)
		if diff := cmp.Diff(row.want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", row.value, diff)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"30", "-1", "18446744073709551615", "Fri, 31 Dec 9999 23:59:59 GMT", "soon"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if wait, _ := Parse(http.Header{"Retry-After": {value}}, now, time.Hour); wait < 0 || wait > time.Hour {
			t.Errorf("%q gives %v", value, wait)
		}
	})
}
