package share

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Limits on what a CLI, a gateway, another pod or an event may say. Beyond them it is a fault.
const (
	MaxWindows   = 32
	maxRatio     = 100 // paid overage goes past 1
	maxNameBytes = 100
	maxAttempt   = 7 * 24 * time.Hour
)

// CanBeTrue says whether a reading that was taken by a time is within the limits.
func CanBeTrue(reading provider.QuotaWindow, by time.Time) bool {
	return IsWellFormed(reading) && reading.ResetsAt.Before(by.AddDate(1, 0, 0))
}

// IsWellFormed says whether all of a reading but its times is within the limits.
func IsWellFormed(reading provider.QuotaWindow) bool {
	isShare := reading.UsedRatio >= 0 && reading.UsedRatio <= maxRatio
	isNamed := reading.Name != "" && len(reading.Name) <= maxNameBytes
	return isShare && isNamed
}

// Account is whose quota a window is. One whose credential does not tell has a Provider, and no Name.
type Account struct{ Name, Provider string }

// AccountOf is the account that an attempt drew on.
func AccountOf(attempt *usage.Attempt) Account {
	if attempt.Account == "" {
		return Account{Provider: attempt.Provider}
	}
	return Account{Name: attempt.Account}
}

// Spend is what one attempt cost on one model, at list price.
type Spend struct {
	// Tag is the caller's. Run is the same for the spends of one event.
	Tag, Run          int
	Model             string
	USD               float64
	Unpriced, Inexact bool

	// The share lead of it was spent at from, by the first call, and the rest evenly until to.
	from, to time.Time
	lead     float64
	// leadIfLate is the lead of an attempt whose readings have no times, if first readings prove to follow the first call.
	leadIfLate float64
	// read holds the windows that its attempt has readings of, as bits.
	read uint32
}

// Book collects the readings and spends of accounts. Its zero value is ready.
type Book struct {
	// Unsound counts the readings that were left out, as they cannot be true or are of too many windows.
	Unsound int

	accounts map[Account]*pages
	runs     int
}

type pages struct {
	windows  []usage.Window
	readings [][]provider.QuotaWindow // by window
	spends   []Spend
	untimed  []untimed
}

func (b *Book) pagesOf(account Account) *pages {
	if b.accounts == nil {
		b.accounts = map[Account]*pages{}
	}
	if b.accounts[account] == nil {
		b.accounts[account] = &pages{}
	}
	return b.accounts[account]
}

// Has says whether the book has heard of an account.
func (b *Book) Has(account Account) bool { return b.accounts[account] != nil }

func (b *Book) isRead(account Account) bool {
	return b.Has(account) && len(b.accounts[account].windows) > 0
}

// AddReading notes a reading that may be in no event.
func (b *Book) AddReading(account Account, reading provider.QuotaWindow) {
	b.addReading(b.pagesOf(account), reading)
}

func (b *Book) addReading(to *pages, reading provider.QuotaWindow) (bit uint32) {
	i := slices.Index(to.windows, usage.Window(reading.Name))
	if reading.ReadAt.IsZero() || !CanBeTrue(reading, reading.ReadAt) || i < 0 && len(to.windows) == MaxWindows {
		b.Unsound++
		return 0
	}
	if i < 0 {
		i = len(to.windows)
		to.windows, to.readings = append(to.windows, usage.Window(reading.Name)), append(to.readings, nil)
	}
	reading.Name = string(to.windows[i]) // one copy serves them all
	to.readings[i] = append(to.readings[i], reading)
	return 1 << i
}

// Add notes an event's readings, and each spend that may have drawn on a plan, with the Tag that tag gives it.
func (b *Book) Add(event *usage.Event, tag func(*usage.Attempt, usage.ModelUsage) int) {
	b.runs++
	end := event.Timestamp
	for i := range slices.Backward(event.Hops) {
		attempt := &event.Hops[i]
		lasted := time.Duration(min(max(attempt.DurationMs, 0), maxAttempt.Milliseconds())) * time.Millisecond
		spend := timed(attempt, end.Add(-lasted), end)
		end = earlier(spend.from, end.Add(-lasted))
		if !mayDraw(attempt) {
			continue
		}
		account := b.pagesOf(AccountOf(attempt))
		if len(attempt.Quota) > 0 && attempt.Quota[0].FirstAt.IsZero() {
			spend.leadIfLate = firstCallsShare(attempt)
			account.untimed = append(account.untimed, untimed{attempt.Quota[0], spend.from, spend.to})
		}
		for _, use := range attempt.Quota {
			first := provider.QuotaWindow{Name: string(use.Window), UsedRatio: use.FirstRatio, ResetsAt: use.ResetsAt, ReadAt: cmp.Or(use.FirstAt, spend.from)}
			last := provider.QuotaWindow{Name: string(use.Window), UsedRatio: use.LastRatio, ResetsAt: use.ResetsAt, ReadAt: cmp.Or(use.LastAt, spend.to)}
			spend.read |= b.addReading(account, first)
			if last != first {
				spend.read |= b.addReading(account, last)
			}
		}
		for _, used := range attempt.Usage {
			spend.Tag, spend.Run, spend.Model, spend.USD = tag(attempt, used), b.runs, used.Model, used.CostUSD.Float()
			spend.Unpriced, spend.Inexact = used.Unpriced, attempt.Inexact
			account.spends = append(account.spends, spend)
		}
	}
}

// mayDraw is false for an attempt that surely has nothing to do with a plan.
func mayDraw(attempt *usage.Attempt) bool {
	return len(attempt.Quota) > 0 || len(attempt.Usage) > 0 && attempt.Billing != usage.Metered && attempt.Billing != usage.SelfHosted
}

// timed places an attempt in time. Its readings know better than the event's end, as a run may have waited between its hops.
func timed(attempt *usage.Attempt, start, end time.Time) Spend {
	if len(attempt.Quota) == 0 || attempt.Quota[0].FirstAt.IsZero() {
		return Spend{from: start, to: end}
	}
	first := attempt.Quota[0].FirstAt
	spend := Spend{from: first, to: later(first, earlier(end, first.Add(end.Sub(start))))}
	if attempt.Turns > 1 {
		spend.lead = 1 / float64(attempt.Turns)
	} else if !attempt.Quota[0].LastAt.After(first) {
		spend.to = first
	}
	return spend
}

// Window is one quota window of one account.
type Window struct {
	Account Account
	Name    usage.Window
	// Periods are oldest first, and at least one.
	Periods []Period
	// Spends are those that drew on it, by their start.
	Spends []Spend
}

// Latest is the period that began last.
func (w Window) Latest() Period { return w.Periods[len(w.Periods)-1] }

// Unread returns the spends that began after the last reading, and so are not in it.
func (w Window) Unread() []Spend {
	last := w.Latest().Last().At
	return w.Spends[sort.Search(len(w.Spends), func(i int) bool { return w.Spends[i].from.After(last) }):]
}

// IsWeek says that the window is the week of all the account's models.
func (w Window) IsWeek() bool { return w.Name.Length() == week && w.Name.Counts("") }

// Windows returns every window that has a reading: by account, and the longest first.
func (b *Book) Windows() (windows []Window) {
	for account, pages := range b.accounts {
		slices.SortStableFunc(pages.spends, func(a, b Spend) int { return a.from.Compare(b.from) })
		pages.placeFirstReadings()
		for i, name := range pages.windows {
			windows = append(windows, Window{Account: account, Name: name, Periods: Periods(pages.readings[i]), Spends: pages.spendsOn(i)})
		}
	}
	slices.SortFunc(windows, func(a, b Window) int {
		return cmp.Or(cmp.Compare(a.Account.Provider, b.Account.Provider), cmp.Compare(a.Account.Name, b.Account.Name),
			cmp.Compare(b.Name.Length(), a.Name.Length()), cmp.Compare(a.Name, b.Name))
	})
	return windows
}

// spendsOn goes by the window's name or, if that fits no model, by which attempts have read it.
func (p *pages) spendsOn(window int) []Spend {
	name := p.windows[window]
	if name.Counts("") {
		return p.spends
	}
	if named := slices.DeleteFunc(slices.Clone(p.spends), func(s Spend) bool { return !name.Counts(s.Model) }); len(named) > 0 {
		return named
	}
	return slices.DeleteFunc(slices.Clone(p.spends), func(s Spend) bool { return s.read&(1<<window) == 0 })
}
