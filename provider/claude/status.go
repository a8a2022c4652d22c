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

// blockage is why a CLI does nothing, though no hook has ended its turn.
type blockage int

const (
	notBlocked blockage = iota
	stopUnreported
	gaveUp // as after a failed compaction, which sends no hook
	promptDropped
	atDialog
)

func (r *interactiveRun) blockage(status string) blockage {
	unanswered := status == "idle" && r.talk.prompted && !r.talk.replied
	switch {
	case (status == "idle" || status == "shell") && !r.talk.replied && r.account.hasFinalReply():
		return stopUnreported
	case unanswered && r.account.files.failure != nil:
		return gaveUp
	case unanswered && r.account.debug.requests == 0:
		return promptDropped
	case status == "waiting":
		return atDialog
	}
	return notBlocked
}
