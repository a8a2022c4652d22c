package codex

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/provider"
)

const schemaFlag = "--output-schema"

// input is the prompt and what goes with it. Codex remembers none of it on a resume.
type input struct {
	prompt string

	schema     []byte // empty unless the API can hold the reply to it
	schemaFile string
	images     []image
}

// image is a picture's own path, and the one that Codex is given.
type image struct{ path, given string }

func buildInput(request provider.Request) (input, error) {
	in := input{prompt: request.Prompt}
	if raw := request.Settings.ReplySchema; len(raw) > 0 {
		schema, err := replyschema.Parse(raw)
		if err != nil {
			return input{}, &provider.SettingError{Key: "replySchema", Problem: err.Error()}
		}
		if strict, ok := schema.ForOpenAI(); ok {
			in.schema, in.schemaFile = strict, filepath.Join(request.Scratch, "reply-schema.json")
		} else {
			in.prompt += "\n\n" + schema.Instructions()
		}
	}
	for i, picture := range request.Images {
		given := picture.Path
		if strings.Contains(given, ",") { // at which Codex would split it in two
			given = filepath.Join(request.Scratch, fmt.Sprint("image-", i+1))
		}
		in.images = append(in.images, image{picture.Path, given})
	}
	return in, nil
}

func (in input) args() (args []string) {
	if in.schemaFile != "" {
		args = append(args, schemaFlag, in.schemaFile)
	}
	for _, picture := range in.images {
		args = append(args, "--image="+picture.given) // with a space, it takes the arguments that follow for images too
	}
	return args
}

// install makes the files that args names.
func (in input) install() error {
	var err error
	if in.schemaFile != "" {
		err = os.WriteFile(in.schemaFile, in.schema, 0o600)
	}
	for _, picture := range in.images {
		err = errors.Join(err, picture.install())
	}
	return err
}

func (i image) install() error {
	// Codex would run without an image that it cannot read, and report success.
	file, err := os.Open(i.path)
	if err != nil {
		return err
	}
	_ = file.Close()
	switch {
	case strings.Contains(i.given, ","):
		return fmt.Errorf("%s has a comma, as has the scratch directory, and Codex takes none in an image's path; rename one", i.path)
	case i.given != i.path:
		return os.Symlink(i.path, i.given)
	}
	return nil
}
