package codex

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/providertest"
)

type readingsHeard struct {
	providertest.Observer
	all []string
}

func (h *readingsHeard) Quota(readings []provider.QuotaWindow) {
	for _, reading := range readings {
		h.all = append(h.all, fmt.Sprint(reading.Name, " ", reading.UsedRatio, " at ", reading.ReadAt.Unix()))
	}
}

func TestEachRecordsLimitIsReportedWithTheTimeOfItsAnswer(t *testing.T) {
	t.Parallel()
	f := newFollower(provider.Request{}, checkpoint{})
	read := func(second int64, kind, payload string, earlier bool) {
		at := time.Unix(second, 0).UTC().Format(time.RFC3339)
		f.read(&f.main, fmt.Appendf(nil, `{"timestamp":%q,"type":%q,"payload":{%s}}`, at, kind, payload), earlier)
	}
	answer := func(second int64) {
		read(second, "token_usage_record", fmt.Sprintf(`"root_turn_id":"t","response_id":"r%d","usage":{"input_tokens":1,"output_tokens":1}`, second), false)
	}
	count := func(second int64, limit string, percent int, earlier bool) {
		const format = `"type":"token_count","rate_limits":{%s,"primary":{"used_percent":%d,"window_minutes":300}}`
		read(second, "event_msg", fmt.Sprintf(format, limit, percent), earlier)
	}
	const plan = `"limit_id":"codex"`

	count(1, plan, 5, true)
	read(10, "event_msg", `"type":"task_started","turn_id":"t","root_turn_id":"t"`, false)
	answer(11)
	count(600, plan, 10, false) // after a long tool
	count(700, plan, 10, false) // a repeat
	answer(701)
	count(702, `"limit_id":"codex_other","limit_name":"gpt-5.5"`, 20, false)
	answer(703)
	count(704, `"limit_id":"nameless"`, 30, false)
	count(705, plan, 100, false) // a refusal

	heard := &readingsHeard{}
	f.quota.report(heard)
	want := []string{"five_hour 0.1 at 11", "five_hour_gpt-5.5 0.2 at 701", "five_hour_nameless 0.3 at 703", "five_hour 1 at 705"}
	if diff := cmp.Diff(want, heard.all); diff != "" {
		t.Errorf("readings (-want +got):\n%s", diff)
	}
}
