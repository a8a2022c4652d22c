package agentcli

import (
	"path"

	"rig.internal/launcher/internal/proc"
)

// InTree returns the name of a CLI that runs below a tool's shell, or "". That
// finds one that a script or a makefile starts. If the attempt has a CLI of its
// own, only the shells below that one are tools.
func InTree(processes []proc.Tree, hasOwnCLI bool) string {
	return search(processes, !hasOwnCLI, false)
}

func search(processes []proc.Tree, belowCLI, belowTool bool) string {
	for _, process := range processes {
		if len(process.Argv) == 0 || path.Base(process.Argv[0]) == "launcher" { // it counts its own CLIs
			continue
		}
		isShell, name := IsShell(process.Argv[0]), ""
		if !isShell { // a shell's line may name a CLI that it never gets to
			name = InArgv(process.Argv)
		}
		if name != "" && belowTool {
			return name
		}
		if name := search(process.Children, belowCLI || name != "", belowTool || belowCLI && isShell); name != "" {
			return name
		}
	}
	return ""
}
