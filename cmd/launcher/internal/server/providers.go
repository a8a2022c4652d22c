package server

import (
	"fmt"
	"net/http"
	"time"

	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// The statuses of a hop, as the runtime's heartbeat names them.
const (
	statusReady          = "ready"
	statusAuthenticated  = "authenticated"
	statusMissingAuth    = "missing_auth"
	statusAuthRequired   = "auth_required"
	statusAuthInProgress = "auth_in_progress"
	statusCooldown       = "cooldown"
	statusUnknown        = "unknown"
)

type providerStatus struct {
	Name          string                 `json:"name"`
	Status        string                 `json:"status"`
	Details       string                 `json:"details"`
	Active        bool                   `json:"active"`
	CooldownUntil *time.Time             `json:"cooldownUntil"`
	Quota         []provider.QuotaWindow `json:"quota"`
}

func (s *Server) listProviders(w http.ResponseWriter, r *http.Request) error {
	resolved, err := s.config.current().Resolve(setup.Choices{})
	if err != nil {
		return err
	}
	// Read before the hops: a login that ends in between must not look as if it had failed.
	logins := s.logins.states()
	var statuses []providerStatus
	served := false
	for _, hop := range resolved.Inspect(r.Context()) {
		status := statusOf(hop, logins[hop.Hop.Name])
		status.Active = !served && hop.Readiness.Obstacle == nil
		served = served || status.Active
		statuses = append(statuses, status)
	}
	writeJSON(w, http.StatusOK, map[string]any{"providers": statuses})
	return nil
}

func statusOf(hop setup.HopStatus, login loginState) providerStatus {
	status := providerStatus{Name: hop.Hop.Name, Status: statusUnknown, Quota: hop.Quota.Readings}
	obstacle := hop.Readiness.Obstacle
	if obstacle != nil {
		status.Details = obstacle.Message
	}
	switch {
	case login.inProgress:
		status.Status, status.Details = statusAuthInProgress, "a device login waits for its code to be entered"
	case obstacle == nil:
		status.Status, status.Details = statusReady, fmt.Sprintf("%s, %s", hop.Hop.Settings.Model, hop.Readiness.Billing)
		if hop.Readiness.Billing == usage.Subscription {
			status.Status = statusAuthenticated
		}
	case obstacle.Reason == provider.Cooldown, obstacle.Reason == provider.Reserved, obstacle.Reason == provider.DailyBudget:
		status.Status, status.CooldownUntil = statusCooldown, new(obstacle.ResetAt.UTC())
	case obstacle.Reason == provider.NoCredential, obstacle.Reason == provider.Auth:
		status.Status = statusMissingAuth
		if _, logsIn := hop.Hop.Provider.(provider.Authenticator); logsIn && hop.Hop.Settings.AuthMode != provider.AuthAPIKey {
			status.Status = statusAuthRequired
		}
		if login.failure != nil {
			status.Details += fmt.Sprintf(" (the last login failed: %v)", login.failure)
		}
	}
	return status
}
