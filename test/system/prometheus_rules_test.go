//go:build system

package system

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"rig.internal/launcher/test/harness"
)

func promFile(t *testing.T, name string) string { return filepath.Join(harness.Root(t), name) }

// promDecode reads a YAML or JSON file of the checkout.
func promDecode(t *testing.T, name string, into any) {
	t.Helper()
	data, err := os.ReadFile(promFile(t, name))
	if err == nil {
		err = yaml.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.Command("promtool", args...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v (from Debian's prometheus): %v\n%s", args, err, output)
	}
}

func TestPrometheusRulesPassTheirUnitTests(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "rules", promFile(t, "deploy/prometheus/rules.yaml"))
	promtool(t, "", "test", "rules", promFile(t, "deploy/prometheus/rules_test.yaml"))
}

func TestPrometheusRuleFilesAreEqual(t *testing.T) {
	t.Parallel()
	var plain any
	var resource struct{ Spec any }
	promDecode(t, "deploy/prometheus/rules.yaml", &plain)
	promDecode(t, "deploy/prometheus/prometheusrule.yaml", &resource)
	if diff := cmp.Diff(plain, resource.Spec); diff != "" {
		t.Errorf("-rules.yaml +prometheusrule.yaml:\n%s", diff)
	}
}

func TestPrometheusEachAlertIsTestedAndDocumented(t *testing.T) {
	t.Parallel()
	var rules struct {
		Groups []struct{ Rules []struct{ Alert string } }
	}
	var unit struct {
		Tests []struct {
			Cases []struct {
				Alertname string
				Alerts    []any `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	promDecode(t, "deploy/prometheus/rules.yaml", &rules)
	promDecode(t, "deploy/prometheus/rules_test.yaml", &unit)
	page, err := os.ReadFile(promFile(t, "docs/guide/monitoring.md"))
	if err != nil {
		t.Fatal(err)
	}
	fires, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range unit.Tests {
		for _, c := range test.Cases {
			fires[c.Alertname] = fires[c.Alertname] || len(c.Alerts) > 0
			quiet[c.Alertname] = quiet[c.Alertname] || len(c.Alerts) == 0
		}
	}
	for _, rule := range rules.Groups[0].Rules {
		name := rule.Alert
		if documented := strings.Contains(string(page), name); name != "" && (!fires[name] || !quiet[name] || !documented) {
			t.Errorf("%s: tested firing %t, tested quiet %t, documented %t", name, fires[name], quiet[name], documented)
		}
	}
}
