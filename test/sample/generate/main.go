// Command generate writes made-up events.jsonl and outcomes.csv into a directory.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"

	"rig.internal/launcher/test/sample"
)

func main() {
	runs := flag.Int("runs", 2000, "how many runs to make up")
	dir := flag.String("dir", ".", "where to write them")
	flag.Parse()
	if err := generate(*runs, *dir); err != nil {
		log.Fatal(err)
	}
}

func generate(runs int, dir string) error {
	events, err := os.Create(filepath.Join(dir, "events.jsonl"))
	if err != nil {
		return err
	}
	outcomes, err := os.Create(filepath.Join(dir, "outcomes.csv"))
	if err == nil {
		err = errors.Join(sample.Write(runs, events, outcomes), outcomes.Close())
	}
	return errors.Join(err, events.Close())
}
