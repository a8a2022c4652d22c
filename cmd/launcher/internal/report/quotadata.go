package report

import (
	"cmp"
	"math"
	"slices"
	"time"

	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/pricing"
)

type quotaData struct {
	SchemaVersion int            `json:"schemaVersion"`
	By            []string       `json:"by"`
	Windows       []*quotaWindow `json:"windows"`
	Notes         []string       `json:"notes"`
}

// quotaWindow is a window since its last reset. An estimate is nil if the readings are too few.
type quotaWindow struct {
	Account string `json:"account"`
	// Provider stands in for an Account that is not known.
	Provider           string             `json:"provider,omitzero"`
	Window             string             `json:"window"`
	UsedRatio          float64            `json:"usedRatio"`
	ReadAt             time.Time          `json:"readAt"`
	ResetsAt           *time.Time         `json:"resetsAt"`
	RunsOutAt          *time.Time         `json:"runsOutAt"`
	RatioPerHour       *float64           `json:"ratioPerHour"`
	RatioPerUSD        *float64           `json:"ratioPerUsd"`
	RatioPerUSDByModel map[string]float64 `json:"ratioPerUsdByModel"`
	UnexplainedRatio   *float64           `json:"unexplainedRatio"`
	// LeftOutRatio is the use of the runs that --where does not hold.
	LeftOutRatio *float64    `json:"leftOutRatio,omitzero"`
	UnpricedRuns int64       `json:"unpricedRuns"`
	InexactRuns  int64       `json:"inexactRuns"`
	Rows         []*quotaRow `json:"rows"`

	title  string
	period share.Period
	steps  []share.Step
}

// quotaRow is one consumer's part of a window.
type quotaRow struct {
	Ratio       *float64       `json:"ratio"`
	Runs        int64          `json:"runs"`
	Cost        pricing.USD    `json:"costUsd"`
	RatioPerRun *float64       `json:"ratioPerRun"`
	RunsLeft    *int64         `json:"runsLeft"`
	Keys        map[string]any `json:",embed"`

	tag int
}

// consumer is what the spends of one tag add up to.
type consumer struct {
	ratio, usd float64
	spends     map[*share.Spend]bool
}

func (q *Quota) figure(window share.Window) *quotaWindow {
	now, period, rates := q.options.Now, window.Latest(), window.Fit()
	w := &quotaWindow{
		Account: window.Account.Name, Provider: window.Account.Provider, Window: string(window.Name),
		UsedRatio: period.Last().Ratio, ReadAt: period.Last().At.UTC(),
		title: windowTitle(window), period: period, steps: window.Split(rates),
	}
	if !period.ResetsAt.IsZero() {
		w.ResetsAt = new(period.ResetsAt.UTC())
	}
	if at, runsOut := period.RunsOutAt(now); runsOut {
		w.RunsOutAt = &at
	}
	if perHour, known := period.BurnRate(now); known {
		w.RatioPerHour = &perHour
	}
	if rates != nil {
		w.RatioPerUSD, w.RatioPerUSDByModel = &rates.PerUSD, rates.ByModel
	}
	consumers, unexplained := w.addUp()
	if rates != nil || len(consumers) == 0 {
		w.UnexplainedRatio = &unexplained
	}
	for tag, c := range consumers {
		row := c.row(rates, 1-w.UsedRatio)
		if tag == leftOut {
			w.LeftOutRatio = row.Ratio
			continue
		}
		row.tag, row.Keys = tag, keyData(q.keys, q.consumers[tag])
		w.Rows = append(w.Rows, row)
	}
	slices.SortFunc(w.Rows, func(a, b *quotaRow) int {
		for i, k := range q.keys {
			if order := cmp.Compare(q.consumers[a.tag][i], q.consumers[b.tag][i]); k.period && order != 0 {
				return order
			}
		}
		return cmp.Or(cmp.Compare(consumers[b.tag].ratio, consumers[a.tag].ratio), cmp.Compare(b.Cost, a.Cost),
			slices.Compare(q.consumers[a.tag], q.consumers[b.tag]))
	})
	return w
}

// addUp also counts the window's unpriced and inexact runs.
func (w *quotaWindow) addUp() (consumers map[int]*consumer, unexplained float64) {
	consumers = map[int]*consumer{}
	unpriced, inexact := map[int]bool{}, map[int]bool{}
	for _, step := range w.steps {
		unexplained += step.Unexplained
		for _, s := range step.Shares {
			if consumers[s.Spend.Tag] == nil {
				consumers[s.Spend.Tag] = &consumer{spends: map[*share.Spend]bool{}}
			}
			c := consumers[s.Spend.Tag]
			c.ratio, c.usd, c.spends[s.Spend] = c.ratio+s.Ratio, c.usd+s.USD, true
			if s.Spend.Unpriced {
				unpriced[s.Spend.Run] = true
			}
			if s.Spend.Inexact {
				inexact[s.Spend.Run] = true
			}
		}
	}
	w.UnpricedRuns, w.InexactRuns = int64(len(unpriced)), int64(len(inexact))
	return consumers, unexplained
}

// row gives a share only to a consumer that has a price, and takes the mean of the priced runs, each in whole.
func (c *consumer) row(rates *share.Rates, left float64) *quotaRow {
	const microDollar = pricing.Dollar / 1e6
	isUnpriced := map[int]bool{}
	for spend := range c.spends {
		isUnpriced[spend.Run] = isUnpriced[spend.Run] || spend.Unpriced
	}
	row := &quotaRow{Runs: int64(len(isUnpriced)), Cost: pricing.USD(math.Round(min(c.usd, 1e9)*1e6)) * microDollar}
	if rates == nil {
		return row
	}
	var priced float64
	for _, unpriced := range isUnpriced {
		priced += float64(one(!unpriced))
	}
	if priced > 0 || c.ratio > 0 {
		row.Ratio = &c.ratio
	}
	var wholes []float64
	for spend := range c.spends {
		if !isUnpriced[spend.Run] {
			wholes = append(wholes, rates.Of(spend.Model, spend.USD))
		}
	}
	slices.Sort(wholes) // the same input gives the same last digit
	var whole float64
	for _, ratio := range wholes {
		whole += ratio
	}
	if whole > 0 {
		row.RatioPerRun = new(whole / priced)
		row.RunsLeft = new(int64(min(max(left, 0)*priced/whole+1e-6, 1e15)))
	}
	return row
}
