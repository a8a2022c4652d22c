package modelapi_test

import (
	"fmt"
	"log"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/modelapi"
)

func ExampleOpenAI() {
	prices, err := pricing.Load("")
	if err != nil {
		log.Fatal(err)
	}
	invocation, err := modelapi.OpenAI().Describe(provider.Request{
		Settings: provider.Settings{Model: "Qwen/Qwen2.5-32B-Instruct-AWQ", BaseURL: "http://vllm:8000/v1"},
		Prices:   prices,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(invocation.Details["url"], invocation.Details["billing"])
	// Output: http://vllm:8000/v1/chat/completions self-hosted
}
