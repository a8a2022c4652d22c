package chain

import (
	"maps"
	"reflect"
	"sync"

	"rig.internal/launcher/provider"
)

// settingFields maps each config key to its field of provider.Settings.
var settingFields = sync.OnceValue(func() map[string]int {
	fields := map[string]int{}
	for field := range reflect.TypeFor[provider.Settings]().Fields() {
		if key := field.Tag.Get("json"); key != "-" {
			fields[key] = field.Index[0]
		}
	}
	return fields
})

func settingOf(settings *provider.Settings, key string) reflect.Value {
	return reflect.ValueOf(settings).Elem().Field(settingFields()[key])
}

// keys maps each key that the layer states to its line, or to 0.
func (l Layer) keys() map[string]int {
	keys := map[string]int{}
	for key := range settingFields() {
		if !settingOf(&l.Settings, key).IsZero() {
			keys[key] = 0
		}
	}
	for key := range l.Settings.Custom {
		keys[key] = 0
	}
	maps.Copy(keys, l.Lines)
	return keys
}

// States says whether the layer gives that key a value.
func (l Layer) States(key string) bool {
	_, listed := l.Lines[key]
	_, custom := l.Settings.Custom[key]
	_, isField := settingFields()[key]
	return listed || custom || isField && !settingOf(&l.Settings, key).IsZero()
}

// States says whether the config gives that key, a hop's or the chain's, a value.
func (c Config) States(key string) bool {
	isSet := false
	switch key {
	case "fallbackProviders":
		isSet = c.FallbackProviders != nil
	case "providers":
		isSet = len(c.Providers) > 0
	case "profiles":
		isSet = len(c.Profiles) > 0
	case "escalation":
		isSet = len(c.Escalation) > 0
	case "experiment":
		isSet = c.Experiment != nil
	case "fallbackOn":
		isSet = c.FallbackOn != nil
	case "onPartialWork":
		isSet = c.OnPartialWork != ""
	case "labels":
		isSet = len(c.Labels) > 0
	case "deadlineMs":
		isSet = c.DeadlineMs != 0
	case "maxBudgetUsd":
		isSet = c.MaxBudgetUSD != 0
	}
	return isSet || c.Layer.States(key)
}
