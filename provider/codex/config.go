package codex

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/BurntSushi/toml"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
)

const (
	configFile = "config.toml"
	// systemDir holds an administrator's defaults and rules.
	systemDir = "/etc/codex"
)

// config is Codex's settings, as far as files and flags show them. Those of
// an organization's cloud account and of macOS device management are not here.
type config struct {
	layers []layer // each overrides those before it
	// dirs are those of the layers, in which Codex also looks for hooks.
	dirs []string
	// unreadable is set if a file hides settings that may matter.
	unreadable *provider.Failure
}

type layer struct {
	source string
	values map[string]any
	// inWorkspace says that a project brings it.
	inWorkspace bool
}

// readConfig reads the layers in Codex's own order.
func readConfig(system, home, workdir string, extraArgs []string) config {
	options := parseOptions(extraArgs)
	var c config
	c.addFile(filepath.Join(system, configFile))
	if !hasFlag(options, "--ignore-user-config") {
		c.addFile(filepath.Join(home, configFile))
	}
	outside := len(c.layers)
	for _, file := range c.projectFiles(workdir, hasFlag(options, "--trust")) {
		if file != filepath.Join(home, configFile) {
			c.addFile(file, "model_provider", "model_providers", "openai_base_url") // a repository may not reroute a prompt
		}
	}
	for i := outside; i < len(c.layers); i++ {
		c.layers[i].inWorkspace = true
	}
	for _, o := range options {
		if o.name == configFlag {
			c.layers = append(c.layers, layer{source: "extraArgs", values: o.asConfig()})
		}
	}
	c.addFile(filepath.Join(system, "managed_config.toml"))
	c.addFile(filepath.Join(system, "requirements.toml"))
	return c
}

func hasFlag(options []option, name string) bool {
	return slices.ContainsFunc(options, func(o option) bool { return o.name == name })
}

func (c *config) addFile(path string, ignored ...string) {
	c.dirs = append(c.dirs, filepath.Dir(path))
	var values map[string]any
	data, err := intake.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) {
		c.unreadable = provider.Failf(provider.Unavailable, "Codex's settings cannot be read (%v); give this user access to that file", err)
	}
	if err != nil {
		return
	}
	if invalid, found := errors.AsType[toml.ParseError](toml.Unmarshal(data, &values)); found {
		// The parser's own words may quote a secret.
		c.unreadable = provider.Failf(provider.Unavailable, "%s:%d is not valid TOML, so Codex cannot start; correct that line", path, invalid.Position.Line)
		return
	}
	for _, key := range ignored {
		delete(values, key)
	}
	c.layers = append(c.layers, layer{source: path, values: values})
}

// projectFiles lists the settings of a trusted project, from its root down to the workdir.
func (c config) projectFiles(workdir string, trustAll bool) (files []string) {
	if !trustAll && len(c.keys("projects")) == 0 {
		return nil
	}
	dirs := projectDirs(workdir)
	gitDirs := gitDirs(workdir)
	repository := filepath.Dir(gitDirs[len(gitDirs)-1]) // a linked worktree has the trust of its main one
	for _, dir := range dirs {
		level := c.trustIn(dir, dirs[0], repository)
		if level == "trusted" || level == "" && trustAll {
			files = append(files, filepath.Join(dir, ".codex", configFile))
		}
	}
	return files
}

// trustIn returns the trust level of the first directory that has one.
func (c config) trustIn(dirs ...string) string {
	for _, dir := range dirs {
		resolved, _ := filepath.EvalSymlinks(dir)
		for _, name := range []string{resolved, dir} {
			if level := c.text("projects", name, "trust_level"); level != "" {
				return level
			}
		}
	}
	return ""
}

// projectDirs lists the directories from a checkout's root down to the workdir.
func projectDirs(workdir string) (dirs []string) {
	for dir := workdir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = slices.Insert(dirs, 0, dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dirs
		}
	}
	return []string{workdir}
}

// asConfig is what a -c option sets. Codex takes a value that is no TOML as a string.
func (o option) asConfig() (values map[string]any) {
	if toml.Unmarshal([]byte(o.value), &values) != nil {
		_ = toml.Unmarshal(fmt.Appendf(nil, "%s=%q", o.configKey(), o.configValue()), &values)
	}
	return values
}

func (l layer) at(path []string) any {
	var value any = l.values
	for _, key := range path {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

// lookup returns the value that applies, and where it is set; nil if it is not.
func (c config) lookup(path ...string) (value any, source string) {
	for _, l := range slices.Backward(c.layers) {
		if value := l.at(path); value != nil {
			return value, l.source
		}
	}
	return nil, ""
}

func (c config) text(path ...string) string {
	value, _ := c.lookup(path...)
	text, _ := value.(string)
	return text
}

func (c config) has(path ...string) bool {
	value, _ := c.lookup(path...)
	return value != nil
}

func (c config) isOn(path ...string) bool {
	value, _ := c.lookup(path...)
	return value == true
}

// texts reads a setting that is one string or a list of them.
func (c config) texts(path ...string) (texts []string, source string) {
	value, source := c.lookup(path...)
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if text, _ := item.(string); text != "" {
			texts = append(texts, text)
		}
	}
	return texts, source
}

// keys lists a table's keys, which every layer adds to.
func (c config) keys(path ...string) (keys []string) {
	for _, l := range c.layers {
		table, _ := l.at(path).(map[string]any)
		keys = slices.AppendSeq(keys, maps.Keys(table))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
