package replyschema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
)

// matchTimeout bounds a pattern that backtracks.
const matchTimeout = time.Second

// The validator reads a pattern as RE2, and takes no other engine. Generators such as zod
// and pydantic write JavaScript's, with lookaround. So each pattern that RE2 cannot read is
// tried on the reply's strings beforehand, and the validator gets the list of those that match.

// addPattern checks a pattern, and keeps it if it needs JavaScript's engine.
func (u *upgrader) addPattern(pattern, at string) {
	if _, err := regexp.Compile(pattern); err == nil {
		return
	}
	compiled, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		u.failf(at, "the pattern cannot be read (%.200v); correct it, or say it in the description", err)
		return
	}
	compiled.MatchTimeout = matchTimeout
	u.patterns[pattern] = compiled
}

// standIns returns, for each of JavaScript's patterns, one of RE2 that says the same of these texts.
func (s *Schema) standIns(texts []string) (map[string]string, error) {
	standIns := map[string]string{}
	for pattern, compiled := range s.patterns {
		// The first choice matches nothing, and keeps two stand-ins apart.
		choices := []string{"$" + strconv.Itoa(len(standIns))}
		for _, text := range texts {
			matches, err := compiled.MatchString(text)
			if err != nil {
				return nil, fmt.Errorf("the pattern %.100q takes too long on %.40q", pattern, text)
			}
			if matches {
				choices = append(choices, regexp.QuoteMeta(text))
			}
		}
		standIns[pattern] = "^(?:" + strings.Join(choices, "|") + ")$"
	}
	return standIns, nil
}

// matchesWithStandIns validates a value against a schema that has patterns of JavaScript's.
func (s *Schema) matchesWithStandIns(value, plain any) error {
	standIns, err := s.standIns(stringsIn(value))
	if err != nil {
		return err
	}
	validator, err := s.compile(standIns)
	if err != nil {
		return err
	}
	if err = validator.Validate(plain); err == nil {
		return nil
	}
	problem := err.Error()
	for pattern, standIn := range standIns {
		problem = strings.ReplaceAll(problem, strconv.Quote(standIn), strconv.Quote(pattern))
	}
	return errors.New(problem)
}

// stringsIn lists a value's strings and keys.
func stringsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, stringsIn(item)...)
		}
	case *object:
		for _, key := range value.keys {
			texts = append(append(texts, key), stringsIn(value.values[key])...)
		}
	}
	return texts
}

// mapPatterns returns a copy of a schema with every pattern in it changed.
func mapPatterns(schema *object, change func(string) string) *object {
	schema = mapSubschemas(schema, func(_ string, subschema *object) any { return mapPatterns(subschema, change) })
	if schema.has("pattern") {
		schema.set("pattern", change(schema.text("pattern")))
	}
	if schema.has("patternProperties") {
		original, changed := schema.child("patternProperties"), objectOf()
		for _, pattern := range original.keys {
			changed.set(change(pattern), original.values[pattern])
		}
		schema.set("patternProperties", changed)
	}
	return schema
}

// hasOnlyPlainPatterns says that JavaScript surely reads each pattern under its strict
// flag u, which refuses much that people write, such as \- and [\w-.].
func (s *Schema) hasOnlyPlainPatterns() bool {
	var patterns []string
	mapPatterns(withDefs(s.root, s.defs), func(pattern string) string {
		patterns = append(patterns, pattern)
		return pattern
	})
	if len(patterns) == 0 {
		return true
	}
	const (
		escaped = `\\[nrt^$\\.*+?()[\]{}|/]|\\u[[:xdigit:]]{4}`
		kind    = `\\[dDwWsS]`
		member  = `(?:[^\\\]-]|\\-|` + escaped + `)`
		class   = `\[\^?-?(?:` + member + `(?:-` + member + `)?|` + kind + `)*-?\]`
	)
	plain := regexp.MustCompile(`^(?:[^\\[\]{}]|\\b|\{\d+,?\d*\}|` + escaped + `|` + kind + `|` + class + `)*$`)
	oddGroup := regexp.MustCompile(`\(\?[^:=!]`)
	return !slices.ContainsFunc(patterns, func(pattern string) bool { return !plain.MatchString(pattern) || oddGroup.MatchString(pattern) })
}
