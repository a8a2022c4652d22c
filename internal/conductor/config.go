package conductor

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// liveTypes are the live events that can be listed.
var liveTypes = []string{
	"CLI_STARTED", "CLI_PROGRESS", "CLI_COMPLETED",
	"PROVIDER_FALLBACK", "PROVIDER_EXHAUSTED", "AGENT_QUOTA_REPORTED",
}

// Config says where events go, and which.
type Config struct {
	URL *url.URL // the base address; nil if there is no conductor
	// Basic leaves out the two top-level cache counts, which make some
	// conductors price the event again from a table of their own.
	Basic      bool
	LiveEvents []string
}

// ConfigFrom reads the conductor's environment variables.
func ConfigFrom(getenv func(string) string) (Config, error) {
	var config Config
	for _, name := range []string{"CONDUCTOR_BASE_URL", "CONDUCTOR_URL"} {
		text := strings.TrimRight(strings.TrimSpace(getenv(name)), "/")
		if text == "" {
			continue
		}
		// The value is not quoted back: it may hold a password.
		address, err := url.Parse(text)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return Config{}, fmt.Errorf("%s is not an http or https address; write it like http://conductor:8080", name)
		}
		config.URL = address
		break
	}

	switch format := strings.TrimSpace(getenv("LAUNCHER_CONDUCTOR_FORMAT")); strings.ToLower(format) {
	case "", "full":
	case "basic":
		config.Basic = true
	default:
		return Config{}, fmt.Errorf("LAUNCHER_CONDUCTOR_FORMAT is %q; use full or basic", format)
	}

	for name := range strings.FieldsSeq(strings.ReplaceAll(getenv("LAUNCHER_CONDUCTOR_EVENTS"), ",", " ")) {
		switch eventType := strings.ToUpper(name); {
		case eventType == "TOKEN_USAGE": // always sent
		case slices.Contains(liveTypes, eventType):
			config.LiveEvents = append(config.LiveEvents, eventType)
		default:
			return Config{}, fmt.Errorf("LAUNCHER_CONDUCTOR_EVENTS lists %q; choose from %s", name, strings.Join(liveTypes, ", "))
		}
	}
	return config, nil
}
