package standin

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Plans is where both vendors tell a subscriber of its quota with no model call.
type Plans struct {
	mu     sync.Mutex
	use    PlanUse
	tokens []string
}

// PlanUse is how much of each window is used, in whole percent.
type PlanUse struct {
	FiveHour, Week int
	ModelWeek      int // of Opus, or of gpt-5.5
	ResetAt        time.Time
	Refuse         int // a status to answer with instead
}

func newPlans(mux *http.ServeMux) *Plans {
	plans := &Plans{}
	for path, answer := range map[string]func(PlanUse) Object{"/api/oauth/usage": PlanUse.forClaude, "/backend-api/wham/usage": PlanUse.forCodex} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			plans.mu.Lock()
			defer plans.mu.Unlock()
			plans.tokens = append(plans.tokens, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
			if plans.use.Refuse != 0 {
				writeResponsesJSON(w, plans.use.Refuse, Object{"error": Object{"message": http.StatusText(plans.use.Refuse)}})
				return
			}
			writeResponsesJSON(w, http.StatusOK, answer(plans.use))
		})
	}
	return plans
}

// Set replaces the answer.
func (p *Plans) Set(use PlanUse) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.use = use
}

// Askers returns the token of each request so far.
func (p *Plans) Askers() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.tokens)
}

func (u PlanUse) forClaude() Object {
	window := func(percent int) Object {
		return Object{"utilization": percent, "resets_at": u.ResetAt.UTC().Format("2006-01-02T15:04:05.000000-07:00")}
	}
	return Object{
		"five_hour": window(u.FiveHour), "seven_day": window(u.Week), "seven_day_opus": window(u.ModelWeek), "seven_day_sonnet": nil,
		"extra_usage": Object{"is_enabled": true, "monthly_limit": 1000, "used_credits": 70, "utilization": 7},
	}
}

func (u PlanUse) forCodex() Object {
	window := func(percent, minutes int) Object {
		return Object{
			"used_percent": percent, "limit_window_seconds": 60 * minutes,
			"reset_after_seconds": int(time.Until(u.ResetAt).Seconds()), "reset_at": u.ResetAt.Unix(),
		}
	}
	limit := func(primary, secondary Object) Object {
		return Object{"allowed": true, "limit_reached": false, "primary_window": primary, "secondary_window": secondary}
	}
	return Object{
		"plan_type":  "pro",
		"rate_limit": limit(window(u.FiveHour, responsesWindowMinutes), window(u.Week, responsesWeekMinutes)),
		"additional_rate_limits": []Object{
			{"limit_name": "gpt-5.5", "metered_feature": "codex_other", "rate_limit": limit(window(u.ModelWeek, responsesWeekMinutes), nil)},
		},
	}
}
