package codex

import "slices"

const memories = "memories"

// backgroundFeatures call a model outside any turn, so that no rollout has the usage.
var backgroundFeatures = []string{memories, "chronicle", "guardianv2", "guardianv3", "async_compaction"}

// asksFor says whether extraArgs switch a feature on.
func asksFor(args []string, feature string) (on bool) {
	for _, o := range parseOptions(args) {
		switch key := o.configKey(); {
		case o.value == feature && (o.name == "--enable" || o.name == "--disable"):
			on = o.name == "--enable"
		case key == "features."+feature, key == "features."+feature+".enabled":
			on = o.configValue() != "false"
		}
	}
	return on
}

func asksForBackgroundCalls(args []string) bool {
	return slices.ContainsFunc(backgroundFeatures, func(feature string) bool { return asksFor(args, feature) })
}

// backgroundOff returns the flags that switch off those that the hop does not
// ask for. Codex refuses a feature that it does not know, so one that is still
// under development is named only if config.toml names it.
func backgroundOff(args []string, config config) (flags []string) {
	for _, feature := range backgroundFeatures {
		if named := config.has("features", feature); (named || feature == memories) && !asksFor(args, feature) {
			flags = append(flags, "-c", "features."+feature+"=false")
		}
	}
	return flags
}
