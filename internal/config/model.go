package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

// warnOfModelIDs warns of each model of a block that has a dot where its vendor
// has a dash, or the reverse. It leaves alone what goes to a gateway, which may
// have ids of its own.
func (r *reader) warnOfModelIDs(block *chain.Config, path string) {
	if r.isRouted(block.Settings) {
		return
	}
	if id := r.vendorSpelling(block.Settings.Model); id != block.Settings.Model {
		r.warnings = append(r.warnings, Warning{
			Code: codeModelSpelling, File: r.file, Line: block.Lines["model"], Field: join(path, "model"),
			Problem: block.Settings.Model + " is passed on as written, but its vendor spells it differently; write " + id,
		})
	}
	for _, hop := range block.Providers {
		r.warnOfModelIDs(&chain.Config{Layer: hop.Layer}, join(path+".providers", hop.Name))
	}
	for _, name := range slices.Sorted(maps.Keys(block.Profiles)) {
		r.warnOfModelIDs(block.Profiles[name], join(path+".profiles", name))
	}
}

func (r *reader) isRouted(settings provider.Settings) bool {
	return slices.ContainsFunc(r.catalog.Providers, func(p provider.Provider) bool {
		routed := p.Traits().Routed
		return routed != nil && routed(settings)
	})
}

// vendorSpelling returns a model's id with the dots and dashes that its vendor uses.
func (r *reader) vendorSpelling(model string) string {
	if strings.Contains(model, "/") {
		return model // a gateway's id
	}
	if dashed := strings.ReplaceAll(model, ".", "-"); dashed != model && pricing.Normalize(dashed) == pricing.Normalize(model) {
		return dashed
	}
	isListed := func(id string) bool {
		_, listed := r.catalog.Prices.Lookup(id, time.Time{})
		return listed
	}
	for i, char := range model {
		if char != '-' {
			continue
		}
		if dotted := model[:i] + "." + model[i+1:]; !isListed(model) && isListed(dotted) {
			return dotted
		}
	}
	return model
}
