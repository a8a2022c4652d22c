package main

import (
	"rig.internal/launcher/test/harness"
)

// streamEvents of 1 KB make 200 MB.
const streamEvents = 200_000

func coldRuns(t harness.T, rounds int) (rows []row) {
	for _, v := range vendors() {
		launcher, sdk := v.byLauncher(onFakeCLI(t, 0)), v.bySDK(onFakeCLI(t, 0))
		interleave(rounds, launcher, sdk)
		if recorded := len(launcher.Ledger()); recorded != 1+rounds {
			t.Fatalf("the ledger has %d events after %d runs", recorded, 1+rounds)
		}
		rows = append(rows,
			compare("Cold run, "+v.name, "ms", launcher.wall, v.sdk, sdk.wall, v.cold),
			compare("Its CPU time", "ms", launcher.cpu, v.sdk, sdk.cpu, noTarget()),
			compare("Its peak memory", "MB", launcher.memory, v.sdk, sdk.memory, v.memory))
	}
	return rows
}

func longStreams(t harness.T, rounds int) (rows []row) {
	const flat = 1.1
	for _, v := range vendors() {
		launcher, sdk := v.byLauncher(onFakeCLI(t, streamEvents)), v.bySDK(onFakeCLI(t, streamEvents))
		shorter := v.byLauncher(onFakeCLI(t, streamEvents/4))
		interleave(rounds, launcher, sdk, shorter)
		rows = append(rows,
			compare("200 MB stream, "+v.name, "ms", launcher.wall, v.sdk, sdk.wall, v.stream),
			compare("Its peak memory", "MB", launcher.memory, v.sdk, sdk.memory, v.memory),
			compare("Its memory is flat", "MB", launcher.memory, "50 MB stream", shorter.memory, atMost(flat)))
	}
	return rows
}

func realRuns(t harness.T, rounds int) (rows []row) {
	for _, v := range vendors() {
		launcher, bare := v.byLauncher(onRealCLI(t)), v.byItself(onRealCLI(t))
		// Codex's sandbox cannot start in every container.
		launcher.LLM(harness.Map{
			"provider": v.provider, "model": v.model, "effort": effort, "dangerouslyBypassApprovalsAndSandbox": true,
		})
		interleave(rounds, launcher, bare)
		rows = append(rows, compare("One reply on the real "+v.name, "ms", launcher.wall, "bare CLI", bare.wall, atMost(1.1)))
	}
	return rows
}
