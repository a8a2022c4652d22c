package agentcli

import (
	"cmp"
	"path"

	"rig.internal/launcher/internal/proc"
)

// InTree returns the name of a CLI that runs among an attempt's processes, and is
// not the attempt's own, or "". That finds one that a script, a hook or an MCP server starts.
func InTree(processes []proc.Tree, hasOwnCLI bool) string {
	return search(processes, "", !hasOwnCLI)
}

// search takes the outermost CLI for the attempt's own. That one starts copies of
// itself too, but never through a shell.
func search(processes []proc.Tree, own string, belowTool bool) string {
	for _, process := range processes {
		if len(process.Argv) == 0 || path.Base(process.Argv[0]) == "launcher" { // it counts its own CLIs
			continue
		}
		isShell, name := IsShell(process.Argv[0]), ""
		if !isShell { // a shell's line may name a CLI that it never gets to
			name = InArgv(process.Argv)
		}
		if name != "" && (belowTool || own != "" && own != name) {
			return name
		}
		if name := search(process.Children, cmp.Or(own, name), belowTool || own != "" && isShell); name != "" {
			return name
		}
	}
	return ""
}
