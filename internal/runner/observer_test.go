package runner

import (
	"fmt"
	"testing"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/provider"
)

func TestTheToolLogHasTheLatestCallsInOrderAndRedacted(t *testing.T) {
	r, err := New(nil, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	for _, calls := range []int{1, rememberedCalls, 1000} {
		o := &observer{execution: &execution{Run: &Run{runner: r, secrets: &redact.Redactor{}}}}
		for i := range calls {
			o.ToolCalled(provider.ToolCall{Name: "shell", Input: fmt.Sprint(i, " sk-abcdefghij")})
		}
		log := o.toolLog()
		if log.Total != calls || len(log.Latest) != min(calls, 60) {
			t.Fatalf("of %d calls, %d are counted and %d kept", calls, log.Total, len(log.Latest))
		}
		for i, call := range log.Latest {
			if want := fmt.Sprint(calls-len(log.Latest)+i, " ", redact.Mask); call.Input != want {
				t.Errorf("got %q, want %q", call.Input, want)
			}
		}
	}
}
