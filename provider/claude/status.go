package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"rig.internal/launcher/internal/proc"
)

// status is the CLI's own word for what it is doing, or "" if it gives none.
func (r *interactiveRun) status() (status, waitingFor string) {
	var file struct {
		Pid        int    `json:"pid"`
		Session    string `json:"sessionId"`
		Status     string `json:"status"`
		WaitingFor string `json:"waitingFor"`
	}
	if r.statusFile != "" {
		readJSON(r.statusFile, &file)
		return cmp.Or(file.Status, "idle"), file.WaitingFor
	}
	dir := filepath.Join(r.home.configDir, "sessions")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || info.ModTime().Before(r.began.Add(-time.Second)) {
			continue
		}
		file.Session = ""
		readJSON(filepath.Join(dir, entry.Name()), &file)
		if file.Session != r.session {
			continue
		}
		if _, alive := proc.Find(file.Pid); alive { // a killed run of the session leaves its file
			r.statusFile = filepath.Join(dir, entry.Name())
			r.watcher.Add(r.statusFile)
			return file.Status, file.WaitingFor
		}
	}
	return "", ""
}
