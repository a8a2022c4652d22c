package codex

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
)

func TestRouteAndRegion(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		args          []string
		route, region string
	}{
		{nil, "", ""},
		{[]string{"-c", "openai_base_url=https://eu.api.openai.com/v1"}, "", "eu"},
		{[]string{"-c", `openai_base_url="https://user:secret@gateway.example/v1?key=secret"`}, "gateway.example:443", ""},
		{[]string{"-c", "model_provider=own", "-c", `model_providers.own={name="x",base_url="http://vllm.example:8000"}`}, "vllm.example:8000", ""},
		{[]string{"-c", "model_provider=amazon-bedrock", "-c", "model_providers.amazon-bedrock.aws.region=us-east-2"}, "bedrock-mantle.us-east-2.api.aws:443", ""},
		{[]string{"-c", "model_provider=amazon-bedrock-runtime"}, "bedrock-runtime.eu-west-1.amazonaws.com:443", ""},
	} {
		h := inspect(provider.Request{Environ: []string{"HOME=/no/home", "AWS_REGION=eu-west-1"}, Settings: provider.Settings{ExtraArgs: row.args}})
		if diff := cmp.Diff([]string{row.route, row.region}, []string{h.route(), h.region()}); diff != "" {
			t.Errorf("%q (-want +got):\n%s", row.args, diff)
		}
	}
}
