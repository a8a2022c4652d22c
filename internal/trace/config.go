// Package trace exports each run as one OpenTelemetry trace, over OTLP/HTTP. It
// makes the trace from the run's record, once the run has ended.
package trace

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"rig.internal/launcher/internal/redact"
)

const (
	switchVariable  = "LAUNCHER_TRACES"
	defaultEndpoint = "http://localhost:4318"
	// maxSendTime keeps a collector that hangs from delaying a run by a second.
	maxSendTime = 900 * time.Millisecond
	maxPEMBytes = 4 << 20
	// shortestToken tells a secret from a tenant's name, where a header's name does not.
	shortestToken = 16
)

// Config says where traces go, and how.
type Config struct {
	endpoint *url.URL
	header   http.Header
	isJSON   bool
	gzip     bool
	timeout  time.Duration
	resource map[string]string
	// alwaysOn exports a run even under a parent that is not sampled.
	alwaysOn bool

	authority, certificate, key setting // PEM files
}

// setting is a value, and the variable that it came from.
type setting struct{ variable, value string }

// exporterSetting prefers the variable for traces to the one for every signal.
func exporterSetting(getenv func(string) string, suffix string) setting {
	variable := "OTEL_EXPORTER_OTLP_TRACES_" + suffix
	if getenv(variable) == "" {
		variable = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return setting{variable, getenv(variable)}
}

// ConfigFrom reads LAUNCHER_TRACES and the OTEL_* variables. It returns nil if tracing is off.
func ConfigFrom(getenv func(string) string) (*Config, error) {
	switch value := getenv(switchVariable); strings.ToLower(value) {
	case "", "none":
		return nil, nil
	case "otlp":
	default:
		return nil, fmt.Errorf("%s is %.40q; use otlp, or none", switchVariable, value)
	}
	if strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, nil
	}
	get := func(suffix string) setting { return exporterSetting(getenv, suffix) }
	c := &Config{
		authority: get("CERTIFICATE"), certificate: get("CLIENT_CERTIFICATE"), key: get("CLIENT_KEY"),
		alwaysOn: strings.EqualFold(getenv("OTEL_TRACES_SAMPLER"), "always_on"),
	}
	_, tlsErr := c.loadTLS()
	err := cmp.Or(
		c.readEncoding(get("PROTOCOL"), get("COMPRESSION")), c.readEndpoint(get("ENDPOINT")), c.readHeaders(get("HEADERS")),
		c.readTimeout(get("TIMEOUT")), c.readResource(getenv), tlsErr,
	)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Config) readEncoding(protocol, compression setting) error {
	switch strings.ToLower(protocol.value) {
	case "", "http/protobuf":
	case "http/json":
		c.isJSON = true
	default:
		return fmt.Errorf("%s is %.40q, which the launcher does not speak; set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to http/protobuf or http/json, "+
			"and use the collector's HTTP port, usually 4318", protocol.variable, protocol.value)
	}
	switch strings.ToLower(compression.value) {
	case "", "none":
	case "gzip":
		c.gzip = true
	default:
		return fmt.Errorf("%s is %.40q; use gzip or none", compression.variable, compression.value)
	}
	return nil
}

func (c *Config) readEndpoint(s setting) error {
	// The value is not quoted back: it may hold a password.
	address, err := url.Parse(cmp.Or(s.value, defaultEndpoint))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return fmt.Errorf("%s is not an http or https address; write it like http://collector:4318", s.variable)
	}
	c.endpoint = address
	if !strings.Contains(s.variable, "_TRACES_") {
		c.endpoint = address.JoinPath("v1", "traces")
	}
	return nil
}

func (c *Config) readHeaders(s setting) error {
	pairs, err := s.pairs()
	c.header = http.Header{}
	for i, pair := range pairs {
		isBad := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }
		if strings.ContainsFunc(pair.key, isBad) || strings.ContainsFunc(pair.value, unicode.IsControl) {
			return fmt.Errorf("%s: entry %d is no HTTP header; write it like Authorization=Bearer%%20TOKEN", s.variable, i+1)
		}
		c.header.Set(pair.key, pair.value)
	}
	return err
}

func (c *Config) readTimeout(s setting) error {
	ms, err := strconv.ParseUint(cmp.Or(s.value, "0"), 10, 32)
	if err != nil {
		return fmt.Errorf("%s is %.40q; use a whole number of milliseconds", s.variable, s.value)
	}
	c.timeout = min(maxSendTime, cmp.Or(time.Duration(ms)*time.Millisecond, maxSendTime))
	return nil
}

func (c *Config) readResource(getenv func(string) string) error {
	const variable = "OTEL_RESOURCE_ATTRIBUTES"
	pairs, err := setting{variable, getenv(variable)}.pairs()
	c.resource = map[string]string{}
	for _, pair := range pairs {
		c.resource[pair.key] = pair.value
	}
	c.resource["service.name"] = cmp.Or(getenv("OTEL_SERVICE_NAME"), c.resource["service.name"], "launcher")
	return err
}

type pair struct{ key, value, escaped string }

// pairs reads a list such as "a=1,b=x%20y". With an error, it has the entries that are sound.
func (s setting) pairs() (pairs []pair, err error) {
	for i, entry := range strings.Split(s.value, ",") {
		key, escaped, hasValue := strings.Cut(entry, "=")
		key, escaped = strings.TrimSpace(key), strings.TrimSpace(escaped)
		value, escapeErr := url.PathUnescape(escaped)
		switch {
		case key == "" && !hasValue:
		case key == "" || !hasValue || escapeErr != nil: // not quoted back, as it may be a secret
			err = cmp.Or(err, fmt.Errorf("%s: entry %d is not KEY=VALUE; in a value, write a comma as %%2C and a percent sign as %%25", s.variable, i+1))
		default:
			pairs = append(pairs, pair{key, value, escaped})
		}
	}
	return pairs, err
}

// LearnSecrets takes the secrets out of a variable, if it lists an OTLP exporter's headers.
func LearnSecrets(secrets *redact.Redactor, variable, value string) {
	if !strings.HasPrefix(variable, "OTEL_EXPORTER_OTLP_") || !strings.HasSuffix(variable, "_HEADERS") {
		return
	}
	pairs, _ := setting{variable, value}.pairs() // the whole value is masked in any case
	for _, pair := range pairs {
		if redact.IsSecretName(pair.key) || len(pair.value) >= shortestToken {
			secrets.AddHeader(pair.value)
			secrets.Add(pair.escaped)
		}
	}
}

// loadTLS is called for each trace, as a server outlives its certificates.
func (c *Config) loadTLS() (*tls.Config, error) {
	authority, authorityErr := c.authority.file()
	certificate, certificateErr := c.certificate.file()
	key, keyErr := c.key.file()
	if err := cmp.Or(authorityErr, certificateErr, keyErr); err != nil {
		return nil, err
	}
	config := &tls.Config{}
	if c.authority.value != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("%s: %s holds no certificate; name a PEM file", c.authority.variable, c.authority.value)
		}
	}
	if c.certificate.value != "" || c.key.value != "" {
		identity, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("%s and %s must name the PEM files of a certificate and its key: %w", c.certificate.variable, c.key.variable, err)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	return config, nil
}

// file reads the file that the setting names, if any.
func (s setting) file() ([]byte, error) {
	if s.value == "" {
		return nil, nil
	}
	// The value is not quoted back: it may be the key itself, in place of its path.
	problem := fmt.Errorf("%s names no readable file; set it to the path of a PEM file of at most %d MiB", s.variable, maxPEMBytes>>20)
	if info, err := os.Stat(s.value); err != nil || !info.Mode().IsRegular() || info.Size() > maxPEMBytes {
		return nil, problem
	}
	data, err := os.ReadFile(s.value)
	if err != nil {
		return nil, problem
	}
	return data, nil
}
