package modelapi

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
)

func TestAPlansHeadersGiveItsWindows(t *testing.T) {
	t.Parallel()
	header := http.Header{}
	for name, value := range map[string]string{
		"5h-utilization": "0.32", "7d-utilization": "soon", "7d_oi-utilization": "0.1", "7d_sonnet-utilization": "0.2", "7d_sonnet-reset": "200",
		"overage-utilization": "0.9", "status": "rejected", "representative-claim": "five_hour", "reset": "100",
	} {
		header.Set(subscriptionHeader+name, value)
	}
	want := []provider.QuotaWindow{
		{Name: "five_hour", UsedRatio: 1, ResetsAt: time.Unix(100, 0)},
		{Name: "seven_day_overage_included", UsedRatio: 0.1},
		{Name: "seven_day_sonnet", UsedRatio: 0.2, ResetsAt: time.Unix(200, 0)},
	}
	if diff := cmp.Diff(want, readingsIn(header)); diff != "" {
		t.Errorf("readings (-want +got):\n%s", diff)
	}
}
