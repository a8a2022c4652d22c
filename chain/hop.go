package chain

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/provider"
)

// Hop is one provider with its settings resolved.
type Hop struct {
	Name     string
	Provider provider.Provider
	Settings provider.Settings
	// Sources says, by config key, where each stated or default value came from.
	Sources map[string]Source
	// RequestedEffort is Settings.Effort before it was capped to the model.
	RequestedEffort string
	// Implicit says that it is in the chain only as a key of "providers".
	Implicit bool
	// Skip is set when the config alone shows that it cannot work.
	Skip *provider.Failure
	// Line is where the config names it.
	Line int
	// Account is whose quota it spends. It is empty until the hop is checked.
	Account string

	// forced says that a flag asked for this hop, so a cooldown does not stop it.
	forced bool
	schema *replyschema.Schema // of Settings.ReplySchema
}

// Summary is a hop as reports name it.
type Summary struct {
	Name     string `json:"name"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Effort   string `json:"effort"`
}

// Summary returns the hop's name and what it would run.
func (h Hop) Summary() Summary {
	return Summary{Name: h.Name, Provider: h.Settings.Provider, Model: h.Settings.Model, Effort: h.Settings.Effort}
}

const (
	defaultRetries = 2
	// lastHopRetries is higher, as there is nowhere left to go.
	lastHopRetries = 10
)

var sharedDefaults = provider.Settings{
	TimeoutMs:   1_200_000,
	IdleStallMs: 360_000,
	MaxRetries:  defaultRetries,
	AuthMode:    provider.AuthAuto,
}

// traits is empty for a hop that has no provider.
func (h Hop) traits() provider.Traits {
	if h.Provider == nil {
		return provider.Traits{}
	}
	return h.Provider.Traits()
}

// Family names the providers that share the hop's sessions. A provider that
// declares no family is one of its own.
func (h Hop) Family() string {
	traits := h.traits()
	return cmp.Or(traits.Family, traits.Name)
}

// apply lays over the hop what a layer states, less the keys in except.
func (h *Hop) apply(layer Layer, kind, path string, except ...string) {
	for key, line := range layer.keys() {
		_, isField := settingFields()[key]
		custom, isCustom := layer.Settings.Custom[key]
		switch {
		case key == "provider", slices.Contains(except, key):
			continue
		case isField:
			settingOf(&h.Settings, key).Set(settingOf(&layer.Settings, key))
		case isCustom && h.traits().Reads(key):
			if h.Settings.Custom == nil {
				h.Settings.Custom = map[string]any{}
			}
			h.Settings.Custom[key] = custom
		default:
			continue
		}
		source := Source{Kind: kind, Line: line}
		if path != "" {
			source.Field = path + "." + key
		}
		h.Sources[key] = source
	}
}

// applyEntry lays a hop's own entry over it.
func (h *Hop) applyEntry(entry Layer, kind, path string, owner Hop) {
	if h.leavesAccountOf(owner, entry) {
		h.Settings.Account = ""
		delete(h.Sources, "account")
	}
	h.apply(entry, kind, path)
}

// leavesAccountOf says that the hop's entry chooses another credential than the block's own hop has.
func (h *Hop) leavesAccountOf(owner Hop, entry Layer) bool {
	return h.Name != owner.Name && slices.ContainsFunc([]string{"env", "authMode", "apiKeyEnv", "baseUrl", "command"}, entry.States)
}

// privateKeys returns the keys that a hop does not inherit from a block whose
// own hop is on another CLI or API: a binary, its flags, an address with its
// key, how that address bills, and the account.
func privateKeys(owner, heir Hop) []string {
	if owner.Family() == heir.Family() {
		return nil
	}
	keys := []string{"command", "extraArgs", "env", "settings", "billing", "account"}
	if owner.traits().Reads("baseUrl") {
		keys = append(keys, "baseUrl", "apiKeyEnv")
	}
	return keys
}

// serves says whether the hop could serve a model; in doubt, it could.
func (h *Hop) serves(model string, catalog Catalog) bool {
	traits, vendor := h.traits(), catalog.Vendor(model)
	return vendor == "" || traits.Vendor == "" || vendor == traits.Vendor || traits.Routed != nil && traits.Routed(h.Settings)
}

// identity is equal for hops that would do the same thing.
func (h *Hop) identity() string {
	traits := h.traits()
	var identity []byte
	for _, key := range slices.Sorted(maps.Keys(settingFields())) {
		value := settingOf(&h.Settings, key)
		isEmpty := value.IsZero() || (value.Kind() == reflect.Map || value.Kind() == reflect.Slice) && value.Len() == 0
		if traits.Reads(key) && !isEmpty {
			// A value that JSON cannot hold fails later, with its key named.
			text, _ := json.Marshal(value.Interface())
			identity = append(append(append(identity, key...), text...), '\n')
		}
	}
	if len(h.Settings.Custom) > 0 {
		text, _ := json.Marshal(h.Settings.Custom)
		identity = append(identity, text...)
	}
	return string(identity)
}

// asLast returns the hop as it runs when no usable hop follows it.
func (h Hop) asLast() Hop {
	if h.Sources["maxRetries"].Kind == "default" {
		h.Settings.MaxRetries = lastHopRetries
	}
	return h
}
