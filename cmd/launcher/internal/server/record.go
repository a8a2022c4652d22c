package server

import (
	"errors"
	"net/http"

	"rig.internal/launcher/cmd/launcher/internal/history"
)

func (s *Server) getRecord(w http.ResponseWriter, r *http.Request) error {
	var notes []string
	runs := history.History{Machine: s.machine, Warn: func(note string) { notes = append(notes, note) }}
	entry, err := runs.ByID(r.PathValue("runId"))
	if errors.Is(err, history.ErrNotFound) {
		return refuse(http.StatusNotFound, "%v", err)
	}
	if err != nil {
		return refuse(http.StatusInternalServerError, "%v", err)
	}
	run, err := runs.Read(entry)
	if err != nil {
		return refuse(http.StatusInternalServerError, "%v", err)
	}
	run.Notes = append(run.Notes, notes...)
	writeJSON(w, http.StatusOK, run)
	return nil
}
