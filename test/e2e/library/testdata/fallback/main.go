package main

import (
	"context"
	"fmt"
	"log"

	"rig.internal/launcher/run"
)

func main() {
	runner, err := run.New(run.Options{ConfigFile: "character.yaml"})
	if err != nil {
		log.Fatal(err)
	}
	result, err := runner.Run(context.Background(), run.Request{Prompt: "Fix the failing test"})
	if err != nil {
		log.Fatal(err) // nothing ran
	}
	fmt.Println(result.Event.Outcome, result.Event.Hop, result.Text)
}
