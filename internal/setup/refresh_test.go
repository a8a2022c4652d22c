package setup

import (
	"context"
	"os"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"rig.internal/launcher/provider"
)

// asker answers as its hop's account says.
type asker struct{ provider.Provider }

func (asker) Traits() provider.Traits { return provider.Traits{Name: "asker"} }

func (asker) Check(context.Context, provider.Request) provider.Readiness { return provider.Readiness{} }

func (asker) AskQuota(ctx context.Context, request provider.Request) ([]provider.QuotaWindow, error) {
	switch request.Settings.Account {
	case "frozen":
		<-ctx.Done()
		return nil, context.Cause(ctx)
	case "absurd":
		return []provider.QuotaWindow{{Name: "seven_day", UsedRatio: -1}}, nil
	}
	return []provider.QuotaWindow{{Name: "seven_day", UsedRatio: 0.5}}, nil
}

func TestAFrozenCLIHoldsUpNoOtherAccountOfAnyProfile(t *testing.T) {
	dir := t.TempDir()
	const config = `{"llm":{"provider":"asker","model":"m","account":"frozen","profiles":{"a":{"account":"absurd"},"b":{"account":"sound"}}}}`
	if err := os.WriteFile(dir+"/character.json", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		machine, err := NewMachine([]string{"HOME=" + dir, "LAUNCHER_STATE_DIR=" + dir + "/state"}, zap.NewNop(), asker{})
		if err != nil {
			t.Fatal(err)
		}
		loaded, err := machine.Load(dir + "/character.json")
		if err != nil {
			t.Fatal(err)
		}

		got, err := loaded.RefreshQuota(t.Context())

		want := []Refreshed{
			{Hop: "asker", Account: "frozen", Problem: "its CLI gave no answer in 30s; check the network"},
			{Hop: "a/asker", Account: "absurd", Problem: "its account reports no quota window"},
			{Hop: "b/asker", Account: "sound"},
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
		if stored, err := machine.Quota.Statuses(t.Context()); len(stored) != 1 || len(stored[0].Readings) != 1 {
			t.Errorf("stored %+v (%v)", stored, err)
		}
	})
}
