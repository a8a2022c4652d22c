package setup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/fleet"
	"rig.internal/launcher/provider"
)

// parentVariable tells an attempt's tools where its parent file is. Its name has
// none of the words by which a CLI takes a variable for a secret and drops it.
const parentVariable = "PARENT_LAUNCHER_FILE"

// maxParentBytes is well over what two environments can hold.
const maxParentBytes = 32 << 20

// parent is what an attempt leaves for a launcher that one of its tools starts.
// It holds credentials, so it is a private file in the attempt's scratch directory.
type parent struct {
	RunID string `json:"runId"`
	// Environ is what the inner launcher starts from, and Given what the hop's CLI
	// or servers got. Where a tool's environment differs from Given, and the CLI
	// did not do that, the tool meant it.
	Environ map[string]string `json:"environ"`
	Given   map[string]string `json:"given"`
	// SetByCLI holds names and prefixes. No prefix stands for one of Declared.
	SetByCLI []string `json:"setByCli"`
	Declared []string `json:"declared"`

	// Spent has the variables that the outer runs' hops spend.
	Spent   []string `json:"spent"`
	Secrets []string `json:"secrets"`

	// WritableState is the state directory, unless the outer launcher cannot write it either.
	WritableState   string `json:"writableState"`
	OfflineVariable string `json:"offlineVariable"`
	SandboxFix      string `json:"sandboxFix"`
	// offline says that the tool's environment has OfflineVariable.
	offline bool
}

// notInherited are the outer run's overrides, and the settings of its server.
var notInherited = append([]string{"LAUNCHER_API_TOKEN", "LAUNCHER_URL", "LAUNCHER_LISTEN", "LAUNCHER_METRICS_LISTEN"}, OverrideVariables...)

// AllowNesting writes an attempt's parent file, and returns its request with that file named.
func (c *Chain) AllowNesting(runID string, hop chain.Hop, request provider.Request) (provider.Request, error) {
	p := parent{RunID: runID, Given: givenTo(hop, request), Spent: c.policy.spent, Secrets: c.Secrets.Values()}
	p.Environ = c.inheritance(hop, p.Given)
	if traits := hop.Provider.Traits(); traits.Tools != nil {
		tools := traits.Tools(request)
		p.SetByCLI, p.OfflineVariable, p.SandboxFix = tools.Set, tools.OfflineVariable, tools.SandboxFix
		p.Declared = slices.Concat(traits.CredentialVariables, traits.HomeVariables)
	}
	if state := c.machine.State.Path; unix.Access(state, unix.W_OK) == nil {
		p.WritableState = state
	}
	data, err := json.Marshal(p)
	if err != nil {
		return request, err
	}
	path := filepath.Join(request.Scratch, "parent.json")
	request.Environ = append(slices.Clip(request.Environ), parentVariable+"="+path)
	return request, os.WriteFile(path, data, 0o600)
}

// givenTo returns the environment with which a hop starts its children.
func givenTo(hop chain.Hop, request provider.Request) map[string]string {
	given := asMap(request.Environ)
	maps.DeleteFunc(given, func(name, _ string) bool { return strings.HasPrefix(name, "LAUNCHER_") })
	for name, value := range statedVariables(hop) {
		given[name] = expand(value, func(name string) string { return cmp.Or(request.Withheld[name], Lookup(request.Environ, name)) })
	}
	invocation, _ := hop.Provider.Describe(request) // its error ended the run before it began
	for _, name := range invocation.UnsetEnv {
		delete(given, name)
	}
	maps.Copy(given, invocation.Env)
	return given
}

// inheritance is the launcher's environment as an inner launcher should have it.
func (c *Chain) inheritance(hop chain.Hop, given map[string]string) map[string]string {
	m, environ := c.machine, asMap(without(c.Base.Environ, notInherited...))
	// What the hop keeps from its tools stays hidden, but for a route or a model's credential.
	for name, value := range statedVariables(hop) {
		if value == "" && !m.isGuarded(name, c.Plan) && !slices.Contains(c.policy.spent, name) {
			delete(environ, name)
		}
	}
	// Neither the hop nor the request can move the inner run's event.
	for _, name := range []string{"AGENT_ID", "CONDUCTOR_BASE_URL", "CONDUCTOR_URL"} {
		environ[name] = m.Getenv(name)
	}
	environ["LAUNCHER_STATE_DIR"] = m.State.Path
	environ[fleet.Variable] = m.fleetURL
	if prices := PriceFile(m.environ); prices != "" {
		environ[priceFileVariable], _ = filepath.Abs(prices)
	}
	for _, name := range traceVariables { // the inner run is under the attempt's span
		environ[name] = given[name]
	}
	// A hop may name the config of the runs that its tools start.
	environ["CHARACTER_FILE"] = given["CHARACTER_FILE"]
	maps.DeleteFunc(environ, func(name, value string) bool { return value == "" && !slices.Contains(c.Base.Environ, name+"=") })
	return environ
}

// inherit puts the outer launcher's environment in place of the tool's, if a tool
// started this launcher. What the tool itself set stays.
func (m *Machine) inherit() error {
	path := m.Getenv(parentVariable)
	if path == "" {
		return nil
	}
	p, err := readParent(path)
	if err != nil {
		// To go on would be to take the outer hop's route unseen.
		return fmt.Errorf("%s: cannot read the settings of the run whose tool started this launcher (%w); "+
			"if that run has ended, unset the variable", parentVariable, err)
	}
	environ := maps.Clone(p.Environ)
	for name, value := range asMap(without(m.environ, parentVariable)) {
		if strings.TrimSpace(value) == strings.TrimSpace(p.Given[name]) {
			continue
		}
		p.offline = p.offline || name == p.OfflineVariable
		if name == "PATH" && p.Given[name] != "" { // a CLI or a shell only adds to it
			value = strings.Replace(value, p.Given[name], p.Environ[name], 1)
		}
		if !p.isSetByCLI(name) {
			environ[name] = value
		}
	}
	m.parent, m.environ = p, nil
	for _, name := range slices.Sorted(maps.Keys(environ)) {
		m.environ = append(m.environ, name+"="+environ[name])
	}
	return nil
}

// Inherited returns a variable as a Machine would see it, for what must be known before there is one.
func Inherited(environ []string, name string) string {
	m := &Machine{environ: environ}
	_ = m.inherit() // NewMachine reports it
	return m.Getenv(name)
}

func readParent(path string) (p parent, err error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxParentBytes) {
		return p, fmt.Errorf("%s is no plain file of at most %d MiB", path, maxParentBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err == nil && (json.Unmarshal(data, &p) != nil || !p.isSound()) {
		err = fmt.Errorf("%s is not a launcher's file", path)
	}
	return p, err
}

func (p parent) isSound() bool {
	for name, value := range p.Environ {
		if strings.Contains(name, "=") || strings.Contains(name+value, "\x00") { // no environment holds these
			return false
		}
	}
	return p.RunID != "" && p.Environ != nil
}

func (p parent) isSetByCLI(name string) bool {
	return slices.ContainsFunc(p.SetByCLI, func(pattern string) bool {
		prefix, isPrefix := strings.CutSuffix(pattern, "*")
		return name == pattern || isPrefix && strings.HasPrefix(name, prefix) && !slices.Contains(p.Declared, name)
	})
}

// ParentRunID is the id of the run whose tool started this launcher, or "".
func (m *Machine) ParentRunID() string { return m.parent.RunID }

// CheckNesting says why the sandbox of the tool that started this launcher lets no run work, or returns nil.
func (m *Machine) CheckNesting() error {
	p, obstacle := m.parent, ""
	if p.WritableState == m.State.Path {
		if err := unix.Access(m.State.Path, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			obstacle = "cannot write " + m.State.Path + ", so this run would be in no ledger"
		}
	}
	if p.offline {
		obstacle = "has no network, so this run could reach no model"
	}
	if obstacle == "" {
		return nil
	}
	return fmt.Errorf("a tool of run %s started this launcher in a sandbox that %s; %s", p.RunID, obstacle, cmp.Or(p.SandboxFix, "start it outside the sandbox"))
}
