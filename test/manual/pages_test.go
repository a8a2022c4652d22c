// Package manual holds the docs true: their commands run, their samples load,
// their links lead somewhere, and they leave nothing out.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(t), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// pages returns the text of every page, by its path in the checkout.
func pages(t *testing.T) map[string]string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(harness.Root(t), "docs", "*.md"))
	if err != nil || len(names) == 0 {
		t.Fatalf("no docs: %v", err)
	}
	all := map[string]string{"README.md": read(t, "README.md"), "clients/node/README.md": read(t, "clients/node/README.md")}
	for _, name := range names {
		all["docs/"+filepath.Base(name)] = read(t, "docs/"+filepath.Base(name))
	}
	return all
}

// blocks returns a page's fenced blocks of one language.
func blocks(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

// promised returns the words of each promised fact of one kind, such as "flag".
func promised(t *testing.T, kind string) (facts [][]string) {
	for line := range strings.Lines(read(t, "test/promises/testdata/surface.txt")) {
		if words := strings.Fields(line); words[0] == kind {
			facts = append(facts, words[1:])
		}
	}
	if len(facts) == 0 {
		t.Fatalf("no %s is promised", kind)
	}
	return facts
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	punctuation := regexp.MustCompile(`[^\w\- ]`)
	for name, page := range all {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(page, -1) {
			target, anchor := name, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			_, err := os.Stat(filepath.Join(harness.Root(t), target))
			hasAnchor := anchor == "" || slices.ContainsFunc(strings.Split(all[target], "\n"), func(line string) bool {
				title := strings.TrimSpace(punctuation.ReplaceAllString(strings.ToLower(line), ""))
				return strings.HasPrefix(line, "#") && strings.ReplaceAll(title, " ", "-") == anchor
			})
			if err != nil || !hasAnchor {
				t.Errorf("%s: %s leads nowhere", name, link[0])
			}
		}
		if strings.HasPrefix(name, "docs/") && !strings.Contains(all["README.md"], "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}

func TestAllThatIsPromisedIsDocumented(t *testing.T) {
	var manual strings.Builder
	for _, page := range pages(t) {
		manual.WriteString(page)
	}
	var names []string
	for _, words := range promised(t, "flag") {
		if name := words[len(words)-1]; strings.HasPrefix(name, "--") {
			names = append(names, name)
		}
	}
	for _, words := range slices.Concat(promised(t, "config"), promised(t, "event")) {
		if len(words) == 1 && !strings.HasSuffix(words[0], ".enum") {
			names = append(names, words[0][strings.LastIndex(words[0], ".")+1:])
		}
	}
	for _, words := range promised(t, "metric") {
		if words[1] != "label" {
			names = append(names, strings.TrimPrefix(words[0], "launcher_"))
		}
	}
	for _, words := range promised(t, "api") {
		if route, isRoute := strings.CutPrefix(words[0], "paths."); isRoute {
			names = append(names, strings.Split(route, ".")[0])
		}
	}
	for _, words := range promised(t, "node") {
		names = append(names, words[0])
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !strings.Contains(manual.String(), name) {
			t.Errorf("no page mentions %s", name)
		}
	}
}

// TestEveryMentionedFlagExists covers the commands that cannot be run here, those in --help too.
func TestEveryMentionedFlagExists(t *testing.T) {
	flags, texts, w := promised(t, "flag"), pages(t), harness.New(t)
	for _, command := range promised(t, "command") {
		texts[strings.Join(command, " ")+" --help"] = w.Launcher(append(command[1:], "--help")...).Exits(0).Stdout()
	}
	for name, text := range texts {
		for _, call := range regexp.MustCompile("\\blauncher ([a-z]+)( [^`|#\n]*)").FindAllStringSubmatch(text, -1) {
			own, _, _ := strings.Cut(call[2], " -- ")
			for _, flag := range regexp.MustCompile(` (--[a-z-]+)`).FindAllStringSubmatch(own, -1) {
				if !slices.ContainsFunc(flags, func(words []string) bool { return words[1] == call[1] && slices.Contains(words, flag[1]) }) {
					t.Errorf("%s: `launcher %s` has no %s", name, call[1], flag[1])
				}
			}
		}
	}
}
