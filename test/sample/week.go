package sample

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	// Person stands among the agents for whoever uses the account without a launcher.
	Person = "person"

	weekLength = 7 * 24 * time.Hour
	// weekUSD is what a week holds, at the list price of the lightest model.
	weekUSD = 2000.0
	// fiveHourUSD is so large that only the week refuses a call.
	fiveHourUSD = weekUSD / 8
)

// Week is a made-up week of six agents and a person on one account. Its shares are of the week's quota.
type Week struct {
	Seed  uint64
	Start time.Time
	// Demand is all that is asked for, with the Reviews' and the Person's part.
	Demand, Reviews, Person float64
	// Reserve is the implementers' quotaReserve.
	Reserve float64

	// RunUSD is what an implementer's mean run costs; a review costs half. The default is 2.
	RunUSD float64
	// Surge multiplies the agents' demand after half-time.
	Surge float64
	// OfficeHours has the agents work on weekdays only, and PersonNeverRests the person at all hours.
	OfficeHours, PersonNeverRests bool
	// Hidden multiplies what the first agent's calls weigh, whatever their model.
	Hidden float64
}

// Truth is what really happened in a Week.
type Truth struct {
	Events []usage.Event
	// Shares are by agent, and add up to Used.
	Shares                 map[string]float64
	Used                   float64
	RanOutAt               time.Time
	Reviews, ReviewsServed int
}

// Lines gives the events as a ledger.
func (t Truth) Lines() ([]byte, error) {
	var lines bytes.Buffer
	for _, event := range t.Events {
		if err := json.MarshalWrite(&lines, event); err != nil {
			return nil, err
		}
		lines.WriteByte('\n')
	}
	return lines.Bytes(), nil
}

type job struct {
	agent, role, model string
	weight             float64
	start              time.Time
	left               int // calls
	attempt            usage.Attempt
	usd                float64
}

type call struct {
	job *job
	at  time.Time
	usd float64
	// noise is how far the call's weight strays from its model's, and late that its reading misses the latest calls.
	noise float64
	late  bool
}

func (w Week) calls() (calls []call) {
	random := rand.New(rand.NewPCG(w.Seed, 18))
	work := w.Demand - w.Reviews - w.Person
	for i, agent := range []struct {
		name, role         string
		demand, opus, size float64
	}{
		{"backend", "implementer", 0.42 * work, 0.8, 1.3},
		{"frontend", "implementer", 0.28 * work, 0.2, 1},
		{"platform", "implementer", 0.17 * work, 0.5, 1},
		{"tests", "implementer", 0.09 * work, 0, 0.7},
		{"docs", "implementer", 0.04 * work, 0, 0.4},
		{"reviewer", "reviewer", w.Reviews, 1, 0.5},
		{Person, Person, w.Person, 0.6, 1},
	} {
		meanUSD := agent.size * cmp.Or(w.RunUSD, 2)
		for range int(agent.demand * weekUSD / (meanUSD * (1 + agent.opus))) {
			start := w.arrival(random, agent.role)
			j := &job{agent: agent.name, role: agent.role, model: "claude-sonnet-5-5", weight: 1, start: start, left: 4 + random.IntN(16)}
			if random.Float64() < agent.opus {
				j.model, j.weight = "claude-opus-5-5", 2
			}
			if i == 0 {
				j.weight *= cmp.Or(w.Hidden, 1)
			}
			perCall := meanUSD * spread(random, 0.7) / float64(j.left)
			at := start
			for range j.left {
				at = at.Add(time.Duration(80 * spread(random, 0.8) * float64(time.Second)))
				calls = append(calls, call{job: j, at: at, usd: perCall * spread(random, 0.6), noise: spread(random, 0.3), late: random.IntN(10) == 0})
			}
		}
	}
	slices.SortStableFunc(calls, func(a, b call) int { return a.at.Compare(b.at) })
	return calls
}

// spread is log-normal, with a mean of 1.
func spread(random *rand.Rand, sigma float64) float64 {
	return math.Exp(sigma*random.NormFloat64() - sigma*sigma/2)
}

// arrival has the agents half as busy by night as by day, and the person at work from 9 to 17 on the first five days.
func (w Week) arrival(random *rand.Rand, role string) time.Time {
	for {
		hours := random.Float64() * weekLength.Hours()
		ofDay, isWeekday := math.Mod(hours, 24), hours < 5*24
		busy := 0.75 - 0.25*math.Cos(ofDay/24*2*math.Pi)
		switch surge := cmp.Or(w.Surge, 1); {
		case role == Person && w.PersonNeverRests:
			busy = 1
		case (role == Person || w.OfficeHours) && (!isWeekday || ofDay < 9 || ofDay >= 17):
			busy = 0
		case role != Person && hours < weekLength.Hours()/2:
			busy /= surge
		}
		if random.Float64() < busy {
			return w.Start.Add(time.Duration(hours * float64(time.Hour)))
		}
	}
}

// account is the vendor's side of a Week, with what the fleet has read of it.
type account struct {
	Week
	Truth
	// recent is the week's use after each call.
	recent       []float64
	fiveHour     float64
	fiveHourEnds time.Time
	known        []provider.QuotaWindow
}

// Run plays the week for a time. The real policy decides which runs start; one that it holds back is dropped.
func (w Week) Run(lasting time.Duration) Truth {
	a := &account{Week: w, Truth: Truth{Shares: map[string]float64{}}}
	for _, c := range w.calls() {
		if c.at.Sub(w.Start) >= lasting {
			break
		}
		if j := c.job; j.left > 0 && (j.attempt.Turns > 0 || a.admits(j, c.at)) {
			a.serve(c)
		}
	}
	return a.Truth
}

func (a *account) admits(j *job, now time.Time) bool {
	hop := chain.Hop{Name: "claude", Settings: provider.Settings{Model: j.model}}
	switch j.role {
	case "implementer":
		hop.Settings.QuotaReserve = a.Reserve
	case "reviewer":
		a.Truth.Reviews++
	}
	// The five-hour window is only there to be reported.
	week := slices.DeleteFunc(slices.Clone(a.known), func(r provider.QuotaWindow) bool { return r.Name != "seven_day" })
	if hop.OverReserve(week, now) != nil {
		j.left = 0
	}
	return j.left > 0
}

func (a *account) serve(c call) {
	j := c.job
	if a.Used >= 1 {
		j.left = 0
		a.read(j, 1, c.at)
		a.end(j, usage.Failed, c.at)
		return
	}
	if !c.at.Before(a.fiveHourEnds) {
		a.fiveHour, a.fiveHourEnds = 0, a.Start.Add(c.at.Sub(a.Start).Truncate(time.Hour)+5*time.Hour)
	}
	weighs := c.usd * j.weight * c.noise
	a.fiveHour += weighs / fiveHourUSD
	a.Shares[j.agent] += weighs / weekUSD
	a.Used += weighs / weekUSD
	if a.Used >= 1 {
		a.RanOutAt = c.at
	}
	a.recent = append(a.recent, a.Used)
	seen := a.Used
	if c.late {
		seen = a.recent[max(len(a.recent)-4, 0)]
	}
	j.usd += c.usd
	j.attempt.Turns++
	a.read(j, seen, c.at)
	if j.left--; j.left == 0 {
		a.end(j, usage.Completed, c.at)
	}
}

func (a *account) read(j *job, used float64, now time.Time) {
	if j.role == Person {
		return
	}
	whole := func(ratio float64) float64 { return math.Floor(min(ratio, 1)*100) / 100 }
	readings := []provider.QuotaWindow{{Name: "seven_day", UsedRatio: whole(used), ResetsAt: a.Start.Add(weekLength), ReadAt: now}}
	if now.Before(a.fiveHourEnds) {
		readings = append(readings, provider.QuotaWindow{Name: "five_hour", UsedRatio: whole(a.fiveHour), ResetsAt: a.fiveHourEnds, ReadAt: now})
	}
	for _, reading := range readings {
		j.attempt.AddReading(usage.Window(reading.Name), reading.UsedRatio, reading.ResetsAt, now)
	}
	a.known = quota.Newest(a.known, readings, now)
}

func (a *account) end(j *job, outcome usage.Outcome, now time.Time) {
	if j.role == Person {
		return
	}
	if j.role == "reviewer" && outcome == usage.Completed {
		a.ReviewsServed++
	}
	attempt := j.attempt
	attempt.Name, attempt.Provider, attempt.Model, attempt.Account = "claude", "claude-cli", j.model, "team-max"
	attempt.Outcome, attempt.Billing, attempt.DurationMs = outcome, usage.Subscription, now.Sub(j.start).Milliseconds()
	if j.usd > 0 {
		attempt.Usage = []usage.ModelUsage{{Model: j.model, Counts: usage.Counts{OutputTokens: int64(j.usd * 5e4)}, CostUSD: pricing.USD(j.usd * 1e9)}}
	}
	id := fmt.Sprint("run-", len(a.Events))
	event := usage.Event{
		Type: usage.EventType, SchemaVersion: usage.SchemaVersion, EventID: id, RunID: id, Timestamp: now, AgentID: j.agent, Profile: j.role,
		Hop: attempt.Name, Provider: attempt.Provider, Model: j.model, Outcome: outcome, Billing: attempt.Billing,
		DurationMs: attempt.DurationMs, Hops: []usage.Attempt{attempt},
	}
	event.Sum()
	a.Events = append(a.Events, event)
}
