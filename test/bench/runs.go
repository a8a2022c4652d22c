package main

import (
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func coldRuns(t harness.T, rounds int) (rows []row) {
	for _, v := range vendors() {
		launcher, sdk := v.byLauncher(onFakeCLI(t, flood{})), v.bySDK(onFakeCLI(t, flood{}))
		interleave(rounds, launcher, sdk)
		if recorded := len(launcher.Ledger()); recorded != 1+rounds {
			t.Fatalf("the ledger has %d events after %d runs", recorded, 1+rounds)
		}
		rows = append(rows,
			compare("Cold run, "+v.name, "ms", launcher.wall, v.sdk, sdk.wall, v.cold),
			compare("Its CPU time", "ms", launcher.cpu, v.sdk, sdk.cpu, noTarget),
			compare("Its peak memory", "MB", launcher.memory, v.sdk, sdk.memory, v.memory))
	}
	return rows
}

func longStreams(t harness.T, rounds int) (rows []row) {
	const flat = 1.1
	long, busy := flood{events: 200_000, callEvery: 64}, flood{events: 200_000, callEvery: 4}
	for _, v := range vendors() {
		launcher, sdk := v.byLauncher(onFakeCLI(t, long)), v.bySDK(onFakeCLI(t, long))
		shorter := v.byLauncher(onFakeCLI(t, flood{long.events / 4, long.callEvery}))
		busyLauncher, busySDK := v.byLauncher(onFakeCLI(t, busy)), v.bySDK(onFakeCLI(t, busy))
		interleave(rounds, launcher, sdk, shorter, busyLauncher, busySDK)
		rows = append(rows,
			compare("200 MB stream, "+v.name, "ms", launcher.wall, v.sdk, sdk.wall, v.stream),
			compare("Its peak memory", "MB", launcher.memory, v.sdk, sdk.memory, v.memory),
			compare("Its memory is flat", "MB", launcher.memory, "50 MB stream", shorter.memory, atMost(flat)),
			compare("The same with 50,000 tool calls", "ms", busyLauncher.wall, v.sdk, busySDK.wall, v.busyStream))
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

func silentConductor(t harness.T, rounds int) []row {
	v := vendors()[0]
	silent, healthy := v.byLauncher(onFakeCLI(t, flood{})), v.byLauncher(onFakeCLI(t, flood{}))
	silent.Env["CONDUCTOR_BASE_URL"], healthy.Env["CONDUCTOR_BASE_URL"] = silent.Conductor.URL, healthy.Conductor.URL
	silent.Conductor.Always(standin.Answer{Hold: make(chan struct{})})
	interleave(rounds, silent, healthy)
	if delivered := len(healthy.Delivered()); delivered != 1+rounds {
		t.Fatalf("the conductor has %d events after %d runs", delivered, 1+rounds)
	}
	return []row{compare("Cold run, a conductor that never answers", "ms", silent.wall, "one that does", healthy.wall, slowerBy(2000))}
}
