package proc

// maxTreeSize bounds a Tree, so that a tool with thousands of processes is not slow to watch.
const maxTreeSize = 256

// Tree is a process and its descendants.
type Tree struct {
	Argv     []string
	Children []Tree
}

// Trees returns the running children that carry marker, with their descendants
// but for those of another launcher's attempt. It lists no other process, so it
// is cheap to call again and again. It is empty where the system does not tell a process's children.
func Trees(marker string) []Tree {
	var pids []int
	children.mu.Lock()
	for pid, child := range children.running {
		if child.spec.Marker == marker {
			pids = append(pids, pid)
		}
	}
	children.mu.Unlock()
	room := maxTreeSize
	return attemptMark(marker).treesOf(pids, &room)
}

func (m mark) treesOf(pids []int, room *int) (trees []Tree) {
	for _, pid := range pids {
		if *room == 0 {
			break
		}
		if m.isDisplacedOn(pid) {
			continue
		}
		*room--
		below, _ := childPids(pid)
		trees = append(trees, Tree{Argv: readArgv(pid), Children: m.treesOf(below, room)})
	}
	return trees
}
