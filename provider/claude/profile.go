package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/usage"
)

const (
	envProfile        = "ANTHROPIC_PROFILE"
	envProfileDir     = "ANTHROPIC_CONFIG_DIR"
	envFederationRule = "ANTHROPIC_FEDERATION_RULE_ID"
	envOrganization   = "ANTHROPIC_ORGANIZATION_ID"
)

var profileVariables = []string{envProfile, envProfileDir, envFederationRule, envOrganization}

// profile is a sign-in to the Anthropic Console without a key, as `ant auth login` leaves it.
type profile struct {
	Address        string `json:"base_url"`
	Organization   string `json:"organization_id"`
	Authentication struct {
		Type      string `json:"type"`
		TokenFile string `json:"credentials_path"`
	} `json:"authentication"`
}

const (
	userProfile      = "user_oauth"
	federatedProfile = "oidc_federation"
)

func (l *launch) profileDir() string {
	configHome := cmp.Or(l.env.Get("XDG_CONFIG_HOME"), filepath.Join(l.env.Get("HOME"), ".config"))
	return cmp.Or(l.env.Get(envProfileDir), filepath.Join(configHome, "anthropic"))
}

// readProfile reads the profile that the environment names, or else the active one.
func (l *launch) readProfile() (found profile, path string) {
	dir, name := l.profileDir(), strings.TrimSpace(l.env.Get(envProfile))
	if name == "" {
		active, _ := intake.ReadFile(filepath.Join(dir, "active_config"))
		name = cmp.Or(strings.TrimSpace(string(active)), "default")
	}
	path = filepath.Join(dir, "configs", name+".json")
	readJSON(path, &found)
	found.Authentication.TokenFile = cmp.Or(found.Authentication.TokenFile, filepath.Join(dir, "credentials", name+".json"))
	return found, path
}

// findProfile finds what the CLI spends when it has no key and no login.
func (l *launch) findProfile() credential {
	if rule := l.env.Get(envFederationRule); rule != "" && l.env.Get(envOrganization) != "" && l.env.Get(envProfile) == "" {
		return credential{source: envFederationRule, billing: usage.Metered, identity: rule, renewable: true}
	}
	found, path := l.readProfile()
	_, noToken := os.Stat(found.Authentication.TokenFile)
	if kind := found.Authentication.Type; kind != federatedProfile && (kind != userProfile || noToken != nil) {
		return credential{}
	}
	return credential{source: path, billing: usage.Metered, identity: cmp.Or(found.Organization, path), isLocal: found.Organization == "",
		address: found.Address, renewable: true}
}

// hideProfiles hides those that the CLI would prefer to its own login.
func (l *launch) hideProfiles() {
	l.env.Unset(envProfile, envFederationRule)
	if active, _ := l.readProfile(); active.Authentication.Type == federatedProfile {
		l.env.Set(envProfileDir, l.path(tempDir))
	}
}
