package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"rig.internal/launcher/pricing"
)

const (
	noValue  = "-"
	mostSaid = 5
)

// mentions counts things and keeps the first few, to name them in a note.
type mentions struct {
	count int64
	first []string
}

func (m *mentions) add(name string) {
	if m.count++; len(m.first) < mostSaid {
		m.first = append(m.first, name)
	}
}

func (m mentions) String() string {
	list := strings.Join(m.first, ", ")
	if more := m.count - int64(len(m.first)); more > 0 {
		return list + " and " + grouped(more) + " more"
	}
	return list
}

// noteList is the remarks that qualify a report's figures.
type noteList []string

func (n *noteList) addIf(applies bool, format string, args ...any) {
	if applies {
		*n = append(*n, fmt.Sprintf(format, args...))
	}
}

func someOf(names []string) string {
	return mentions{count: int64(len(names)), first: names[:min(len(names), mostSaid)]}.String()
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return grouped(n) + " " + noun + "s"
}

// grouped writes a count with thousands separators.
func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// compact writes a token count in three or four digits: 950, 12.3k, 4.0M.
func compact(n int64) string {
	if n < 10_000 {
		return grouped(n)
	}
	value, units := float64(n)/1000, "kMBT"
	for value >= 999.95 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return fmt.Sprintf("%.1f%c", value, units[0])
}

// dollars rounds to cents from ten cents up, and to four decimals below. What
// was spent is never shown as nothing.
func dollars(amount pricing.USD) string {
	const cent, step = pricing.Dollar / 100, pricing.Dollar / 10_000
	switch {
	case amount == 0:
		return "$0"
	case amount < step/2:
		return "<$0.0001"
	case amount < 10*cent-step/2:
		return fmt.Sprintf("$0.%04d", int64(*per(amount, int64(step))))
	}
	cents := int64(*per(amount, int64(cent)))
	return fmt.Sprintf("$%s.%02d", grouped(cents/100), cents%100)
}

func dollarsIfAny(amount *pricing.USD) string {
	if amount == nil {
		return noValue
	}
	return dollars(*amount)
}

// percent never rounds "some" to none or "most" to all.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.005:
		return "<1%"
	case share < 1 && share >= 0.995:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", share*100)
}

func duration(ms float64) string {
	d := time.Duration(ms) * time.Millisecond
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func decimal(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// fold makes "Run ID", "run_id" and "runId" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
