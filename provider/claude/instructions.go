package claude

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rig.internal/launcher/provider/internal/intake"
)

// A CLI that loads no settings loads no CLAUDE.md either, but for that of an added directory.
// The workdir cannot be that directory, as the CLI takes plugins from it too. So a read-only
// run adds one of its own, with all the instructions in one file.
const instructionsDir = "instructions"

const (
	maxImportDepth  = 5 // as in the CLI
	maxInstructions = 1 << 20
)

const readOnlyNote = "This run is read-only. Read files, and run plain reading commands such as `git diff`, `git log` and `grep`. " +
	"Any other command is denied, and so is git with an option before its subcommand.\n"

// instructions gathers the files that the CLI would have read at its start.
type instructions struct {
	text strings.Builder
	seen map[string]bool
	home string
}

func (l *launch) writeInstructions() error {
	all := &instructions{seen: map[string]bool{}, home: l.env.Get("HOME")}
	all.text.WriteString(readOnlyNote)
	all.add(filepath.Join(l.home.configDir, "CLAUDE.md"), "/", 0)
	all.addRules(filepath.Join(l.home.configDir, "rules"), "/")

	workdir := realPath(l.Workdir)
	repository := repositoryRoot(workdir)
	var dirs []string
	for dir := workdir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	for _, dir := range slices.Backward(dirs) {
		// A branch under review may neither link nor import a file from outside its checkout.
		within := min(dir, repository)
		before := len(all.seen)
		for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"} {
			all.add(filepath.Join(dir, name), within, 0)
		}
		if len(all.seen) == before {
			all.add(filepath.Join(dir, "AGENTS.md"), within, 0)
		}
		all.addRules(filepath.Join(dir, ".claude", "rules"), within)
	}
	if all.text.Len() > maxInstructions {
		return fmt.Errorf("CLAUDE.md, its imports and the rules are over the limit of %d MiB; shorten them", maxInstructions>>20)
	}
	err := os.Mkdir(l.path(instructionsDir), 0o700)
	return cmp.Or(err, os.WriteFile(filepath.Join(l.path(instructionsDir), "CLAUDE.md"), []byte(all.text.String()), 0o600))
}

// add takes a file and those that it imports by @path, if they lie within that directory.
func (in *instructions) add(path, within string, depth int) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || in.seen[path] || depth > maxImportDepth || in.text.Len() > maxInstructions {
		return
	}
	if relative, err := filepath.Rel(within, path); err != nil || !filepath.IsLocal(relative) {
		return
	}
	content, err := intake.ReadFile(path)
	if err != nil || slices.Contains(content, 0) { // the CLI imports only text
		return
	}
	in.seen[path] = true
	fmt.Fprintf(&in.text, "\nContents of %s:\n\n%s\n", path, content)
	for word := range strings.FieldsSeq(string(content)) {
		imported, isImport := strings.CutPrefix(word, "@")
		if !isImport {
			continue
		}
		imported, _, _ = strings.Cut(imported, "#")
		if inHome, found := strings.CutPrefix(imported, "~/"); found {
			imported = filepath.Join(in.home, inHome)
		} else if !filepath.IsAbs(imported) {
			imported = filepath.Join(filepath.Dir(path), imported)
		}
		in.add(imported, within, depth+1)
	}
}

func (in *instructions) addRules(dir, within string) {
	// The slash has a link to the directory followed.
	_ = filepath.WalkDir(dir+"/", func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".md") {
			in.add(path, within, 0)
		}
		return nil
	})
}
