package report

import (
	"cmp"
	"slices"
	"strings"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// blend is the distinct kinds of run in a piece of work, in order. It is shared, and never changed.
type blend []kind

// kind is a run's value of each key, then its marks.
type kind []string

// marksOf is what may tell a run's role, the likeliest first.
func marksOf(event *usage.Event) [4]string {
	return [...]string{event.RunLabels["role"], event.Category, event.Profile, event.AgentID}
}

func saysWho(k key) bool {
	return slices.Contains([]string{"model", "requestedModel", "provider", "effort"}, k.name)
}

// roleKey is the key whose values are shown with their roles, or -1.
func roleKey(keys []key) int { return slices.IndexFunc(keys, saysWho) }

// blendOf is that of one run, which most work shares.
func (j *join) blendOf(event *usage.Event) *blend {
	var values kind
	for _, k := range j.keys {
		values = append(values, k.of(event))
	}
	if marks := marksOf(event); roleKey(j.keys) >= 0 {
		values = append(values, marks[:]...)
	}
	id := idOf(values)
	if j.blends[id] == nil {
		j.blends[id] = &blend{values}
	}
	return j.blends[id]
}

// with returns b if it has the kind of a single run, else a copy that does.
func (b *blend) with(single *blend) *blend {
	if b == nil {
		return single
	}
	at, known := slices.BinarySearchFunc(*b, (*single)[0], compareKinds)
	if known {
		return b
	}
	return new(slices.Insert(slices.Clip(*b), at, (*single)[0]))
}

func compareKinds(a, b kind) int { return slices.CompareFunc(a, b, compareValues) }

// compareValues puts efforts in their own order, and the rest in that of the alphabet.
func compareValues(a, b string) int {
	efforts := pricing.Efforts()
	return cmp.Or(cmp.Compare(slices.Index(efforts, a), slices.Index(efforts, b)), cmp.Compare(a, b))
}

func (b blend) differsAt(i int) bool {
	return slices.ContainsFunc(b, func(k kind) bool { return k[i] != b[0][i] })
}

// byRole cuts each kind to its keys' values and its role: the first mark in which the runs differ, unless a key shows that.
func (b blend) byRole(keys []key) (parts blend) {
	n, agent := len(keys), len(b[0])-1
	// Several agents that ran alike are one role.
	ranAlike := slices.Equal(b[0][:n], b[len(b)-1][:n])
	mark := n
	for mark <= agent && (!b.differsAt(mark) || mark == agent && ranAlike) {
		mark++
	}
	for _, k := range b {
		role := ""
		if mark <= agent && !slices.Contains(k[:n], k[mark]) {
			role = k[mark]
		}
		parts = append(parts, append(slices.Clone(k[:n]), role))
	}
	slices.SortFunc(parts, compareKinds)
	return slices.CompactFunc(parts, slices.Equal)
}

// cellOf gives shared work a cell of its own, which credits none of its parts. Each key
// lists the parts in one order, as in "opus (work) + sol (review)" and "medium + high".
func (j *join) cellOf(mixed blend) (values []string, name string) {
	parts, n := mixed.byRole(j.keys), len(j.keys)
	if len(parts) == 1 {
		return parts[0][:n], ""
	}
	for i, k := range j.keys {
		withRole := i == roleKey(j.keys) && parts.differsAt(n)
		if !withRole && !parts.differsAt(i) {
			values = append(values, parts[0][i])
			continue
		}
		shown := make([]string, len(parts))
		for p, part := range parts {
			shown[p] = k.show(part[i])
			if withRole {
				shown[p] += part.shownRole()
			}
		}
		values = append(values, strings.Join(shown, " + "))
	}
	return values, parts.name(j.keys)
}

// shownRole is for a kind that byRole made.
func (k kind) shownRole() string {
	if role := k[len(k)-1]; role != "" {
		return " (" + role + ")"
	}
	return ""
}

// name says what the parts share, then each whole: "large · opus medium (work) + sol high (review)".
func (b blend) name(keys []key) string {
	var shared []string
	whole := make([]string, len(b))
	for i, k := range keys {
		if !b.differsAt(i) && !saysWho(k) {
			shared = append(shared, k.show(b[0][i]))
			continue
		}
		for p, part := range b {
			whole[p] += " " + k.show(part[i])
		}
	}
	for p, part := range b {
		whole[p] = strings.TrimSpace(whole[p] + part.shownRole())
	}
	return strings.Join(append(shared, strings.Join(whole, " + ")), " · ")
}
