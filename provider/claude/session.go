package claude

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
)

func isSessionID(id string) bool { return len(id) == len(exampleSession) && uuid.Validate(id) == nil }

// findTranscript returns a session's file, which stays with the directory where
// the session began, or "" if there is none.
func findTranscript(configDir, workdir, session string) string {
	if !isSessionID(session) {
		return ""
	}
	projects := filepath.Join(configDir, "projects")
	in := func(project string) (string, bool) {
		path := filepath.Join(projects, project, session+".jsonl")
		info, err := os.Stat(path)
		return path, err == nil && info.Mode().IsRegular()
	}
	if path, found := in(strings.NewReplacer("/", "-", ".", "-", "_", "-").Replace(workdir)); found {
		return path
	}
	entries, _ := os.ReadDir(projects)
	for _, entry := range entries {
		if path, found := in(entry.Name()); found {
			return path
		}
	}
	return ""
}

// sessionFiles lists a transcript and those of its sub-agents, at any depth.
func sessionFiles(path string) []string {
	files := []string{path}
	_ = filepath.WalkDir(subagentsDir(path), func(file string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(file, ".jsonl") {
			files = append(files, file)
		}
		return nil
	})
	return files
}

func subagentsDir(transcript string) string {
	return filepath.Join(strings.TrimSuffix(transcript, ".jsonl"), "subagents")
}
