package claude

import (
	"strings"
	"testing"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Only macOS finds such a login, so no test of the binary reaches this.
func TestALoginInTheKeychainIsNotLent(t *testing.T) {
	l, err := cli{}.newLaunch(newRequest(t), session)
	must(t, err)
	for _, source := range []string{keychain, ""} {
		_, err := l.lendLogin(provider.Readiness{Credential: source, Billing: usage.Subscription})
		if err == nil || !strings.Contains(err.Error(), "in the Keychain") {
			t.Errorf("with the credential %q: %v", source, err)
		}
	}
}
