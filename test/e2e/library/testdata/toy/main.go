package main

import (
	"context"
	"fmt"
	"log"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/run"
)

// parrot answers with its own config key.
type parrot struct{}

func (parrot) Traits() provider.Traits {
	return provider.Traits{Name: "parrot", Keys: []string{"greeting"}}
}

func (parrot) Describe(provider.Request) (provider.Invocation, error) {
	return provider.Invocation{}, nil
}

func (parrot) Check(context.Context, provider.Request) provider.Readiness {
	return provider.Readiness{}
}

func (parrot) Run(_ context.Context, request provider.Request) provider.Result {
	return provider.Result{Text: fmt.Sprint(request.Settings.Custom["greeting"])}
}

func main() {
	runner, err := run.New(run.Options{ConfigFile: "character.yaml", Providers: []provider.Provider{parrot{}}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := runner.Run(context.Background(), run.Request{Prompt: "Say hello"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Text, result.Warnings)
}
