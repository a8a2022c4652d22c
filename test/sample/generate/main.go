// Command generate writes made-up events.jsonl and outcomes.csv into a directory,
// or with -steps makes it the state directory of one made-up run.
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
	steps := flag.Int("steps", 0, "make up one run of this many steps instead")
	flag.Parse()
	var err error
	if *steps > 0 {
		err = sample.WriteRun(*dir, *steps, "FAIL cart/total.test.ts\n  expected 19.99, received 20.00\n1 failed, 213 passed")
	} else {
		err = generate(*runs, *dir)
	}
	if err != nil {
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
