package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	// quotaSpan is how far back events count: longer than any plan's window.
	quotaSpan = 35 * day
	// leftOut tags the spends that belong to no row.
	leftOut = -1
)

// Quota is who has used each quota window, and when it runs out.
type Quota struct {
	options Options
	keys    []key
	// consumers holds the values of the keys. A spend's tag is its place in them.
	consumers [][]string
	tags      map[string]int

	windows []*quotaWindow
	notes   noteList
}

// BuildQuota reads every input once. Stored readings may be newer than any
// event. Beside files, they count only for the accounts that those name.
func BuildQuota(options Options, stored map[share.Account][]provider.QuotaWindow) (*Quota, error) {
	if strings.Trim(strings.Join(options.By, ""), ", ") == "" {
		options.By = []string{"agent"}
	}
	keys, err := parseKeys(options.By)
	if err == nil {
		err = refuseOutcomeKeys(keys)
	}
	if err != nil {
		return nil, err
	}
	q := &Quota{options: options, keys: keys, tags: map[string]int{}}
	var book share.Book
	unread := map[share.Account]bool{}
	input, err := readEvents(options, func(event *usage.Event) {
		if options.Now.Sub(event.Timestamp) > quotaSpan {
			return
		}
		book.Add(event, func(attempt *usage.Attempt, used usage.ModelUsage) int {
			if attempt.Billing == usage.Subscription {
				unread[share.AccountOf(attempt)] = true
			}
			return q.tagOf(event, *attempt, used)
		})
	})
	if err != nil {
		return nil, err
	}
	q.addStored(&book, stored)
	for _, window := range book.Windows() {
		delete(unread, window.Account)
		q.add(window)
	}
	q.noteAccounts(unread)
	q.notes.addIf(book.Unsound > 0, "Left out as impossible, or of more than 32 windows: %s.", plural(int64(book.Unsound), "reading"))
	q.notes = append(q.notes, input.notes()...)
	return q, nil
}

func (q *Quota) addStored(book *share.Book, stored map[share.Account][]provider.QuotaWindow) {
	var undated int64
	for account, readings := range stored {
		if len(q.options.Files) > 0 && (account.Name == "" || !book.Has(account)) {
			continue
		}
		for _, reading := range readings {
			if reading.ReadAt.IsZero() {
				undated++
			} else {
				book.AddReading(account, reading)
			}
		}
	}
	q.notes.addIf(undated > 0, "Left out, as an earlier release stored no time with it: %s. The next run or --refresh brings a new one.",
		plural(undated, "reading"))
}

// tagOf judges a spend by its own attempt: after a fallback, the event's provider is not the one that used this window.
func (q *Quota) tagOf(event *usage.Event, attempt usage.Attempt, used usage.ModelUsage) int {
	attempt.Usage = []usage.ModelUsage{used}
	part := withAttempts(event, attempt)
	if !q.options.Where.Holds(part) {
		return leftOut
	}
	values := make([]string, len(q.keys))
	for i, k := range q.keys {
		if values[i] = used.Model; k.of != nil {
			values[i] = k.of(part)
		}
	}
	id := idOf(values)
	tag, known := q.tags[id]
	if !known {
		tag = len(q.consumers)
		q.tags[id], q.consumers = tag, append(q.consumers, values)
	}
	return tag
}

func (q *Quota) add(window share.Window) {
	now, period, title := q.options.Now, window.Latest(), windowTitle(window)
	if !q.options.Where.allows("account", window.Account.Name) {
		return
	}
	if period.IsOver(now) {
		q.notes.addIf(true, "%s has reset since its last reading, which was %s, %s.", title, percent(period.Last().Ratio), ago(now.Sub(period.Last().At)))
		return
	}
	w := q.figure(window)
	q.windows = append(q.windows, w)
	q.notes.addIf(w.UnexplainedRatio == nil, "%s has too few readings for an estimate: runs must have moved it by two points, three times.", title)
	q.notes.addIf(w.UnpricedRuns > 0, "%s: what %s used without a price is unexplained. Add rates in LAUNCHER_PRICING_FILE.",
		title, plural(w.UnpricedRuns, "unpriced run"))
	q.notes.addIf(w.InexactRuns > 0, "%s: %s may have used more than is shown.", title, plural(w.InexactRuns, "inexact run"))
	unread := map[int]bool{}
	for _, spend := range window.Unread() {
		unread[spend.Run] = true
	}
	q.notes.addIf(len(unread) > 0, "%s does not count %s that began after its last reading.", title, plural(int64(len(unread)), "run"))
}

func (q *Quota) noteAccounts(unread map[share.Account]bool) {
	var unnamed, silent []string
	for _, w := range q.windows {
		if w.Account == "" {
			unnamed = append(unnamed, w.Provider)
		}
	}
	for account := range unread {
		if q.options.Where.allows("account", account.Name) {
			silent = append(silent, accountTitle(account))
		}
	}
	slices.Sort(silent)
	q.notes.addIf(len(unnamed) > 0, "The credential of %s does not tell its account, so its readings are shown by provider, and are wrong "+
		"if they are of several accounts. Set `account` on those hops.", someOf(slices.Compact(unnamed)))
	q.notes.addIf(len(silent) > 0, "No run on %s has brought a reading.", someOf(silent))
}

func accountTitle(account share.Account) string {
	return cmp.Or(account.Name, fmt.Sprintf("%s (no account)", account.Provider))
}

func windowTitle(w share.Window) string {
	return fmt.Sprintf("%s of %s", w.Name, accountTitle(w.Account))
}

// Write renders the report as text, json or html.
func (q *Quota) Write(out io.Writer) error {
	var text strings.Builder
	switch q.options.Format {
	case "json":
		return writeJSON(out, quotaData{SchemaVersion: dataVersion, By: namesOf(q.keys), Windows: q.windows, Notes: q.notes})
	case "html":
		q.writeHTML(page{&text})
	default:
		q.writeText(&text)
	}
	_, err := io.WriteString(out, text.String())
	return err
}
