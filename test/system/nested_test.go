//go:build system

package system

import (
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestNestedRunSaysWhyCodexSandboxStopsIt(t *testing.T) {
	w := sandboxWorld(t)
	w.Link("launcher", harness.Launcher(t))
	for cause, network := range map[string]bool{"has no network": false, "would be in no ledger": true} {
		w.LLM(sandboxLLM(harness.Map{"allowGitAndNetwork": network}))
		sandboxRun(w, standin.Shell("launcher run Work. >inner 2>&1; echo exit $? >>inner"))
		harness.AssertContains(t, w.Read("work/inner"), cause, "dangerouslyBypassApprovalsAndSandbox", "exit 2")
	}
}
