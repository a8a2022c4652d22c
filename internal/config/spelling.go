package config

import (
	"strings"

	"github.com/agnivade/levenshtein"

	"rig.internal/launcher/internal/config/document"
)

// The ways in which two keys of an object can be one.
func exact(key string) string   { return key }
func anyCase(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

// anySpelling makes maxTurns, max_turns and max-turns one key. It leaves
// "_model" apart, as that is how people comment a key out in JSON.
func anySpelling(key string) string { return anyCase(withoutSeparators(key)) }

func withoutSeparators(key string) string {
	key = strings.TrimSpace(key)
	if !strings.ContainsAny(key, "_-") || strings.Trim(key, "_-") != key {
		return key
	}
	return strings.ReplaceAll(strings.ReplaceAll(key, "_", ""), "-", "")
}

// sameKey says whether a key or a keyword is the known one, in any spelling.
func sameKey(written, known string) bool {
	return strings.EqualFold(withoutSeparators(written), withoutSeparators(known))
}

// spellName returns the known name of a hop or a profile that was written, in
// whatever letter case. Users choose these names, so a-b and a_b are two.
func spellName(written string, known []string) string {
	for _, name := range known {
		if document.SameKey(written, name) {
			return name
		}
	}
	return strings.TrimSpace(written)
}

// nearest returns the known key that was most likely meant. One that holds
// what was written, or is held by it, beats one that is merely few edits away.
func nearest(written string, known []string) string {
	written = anySpelling(written[:min(len(written), maxNameBytes)])
	best, bestScore := "", 0
	for _, key := range known {
		folded := anySpelling(key)
		score := 4 * levenshtein.ComputeDistance(written, folded)
		if len(written) > 3 && (strings.Contains(folded, written) || strings.Contains(written, folded)) {
			score /= 4
		}
		if best == "" || score < bestScore {
			best, bestScore = key, score
		}
	}
	return best
}
