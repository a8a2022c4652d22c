package config

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
)

// FromGo returns the character of an "llm" block that is built in Go. It writes
// the block as JSON and reads that, so that the block gets a file's own checks.
func FromGo(llm *chain.Config, catalog chain.Catalog) (*Character, error) {
	text, err := json.Marshal(map[string]any{"llm": statedKeys(llm)})
	if err != nil {
		return nil, &chain.ConfigError{Field: "llm", Problem: "holds a value that a config file could not: " + err.Error()}
	}
	checked, err := loadFile(document.File{Path: "config.json", Text: string(text)}, catalog)
	if problem, ok := errors.AsType[*chain.ConfigError](err); ok {
		return nil, &chain.ConfigError{Field: problem.Field, Problem: problem.Problem}
	}
	for i := range checked.Warnings {
		checked.Warnings[i].File = ""
	}
	return &Character{LLM: llm, Warnings: checked.Warnings}, nil
}

func statedKeys(block *chain.Config) map[string]any {
	if block == nil {
		return nil
	}
	hops, profiles, steps := map[string]any{}, map[string]any{}, []any{}
	for _, hop := range block.Providers {
		hops[hop.Name] = statedKeys(&chain.Config{Layer: hop.Layer})
	}
	for name, profile := range block.Profiles {
		profiles[name] = statedKeys(profile)
	}
	for _, step := range block.Escalation {
		steps = append(steps, map[string]any{"fromRound": step.FromRound, "profile": step.Profile, "fresh": step.Fresh})
	}
	keys := map[string]any{
		"fallbackProviders": block.FallbackProviders, "fallbackOn": block.FallbackOn, "onPartialWork": block.OnPartialWork,
		"deadlineMs": block.DeadlineMs, "maxBudgetUsd": block.MaxBudgetUSD, "providers": hops, "profiles": profiles, "escalation": steps,
		"labels": block.Labels, "experiment": statedExperiment(block.Experiment),
	}
	for field, value := range reflect.ValueOf(block.Settings).Fields() {
		keys[field.Tag.Get("json")] = value.Interface()
	}
	maps.Copy(keys, block.Settings.Custom)
	maps.DeleteFunc(keys, func(key string, _ any) bool { return !block.States(key) })
	return keys
}
