package claude

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	_ "image/png" // for image.Decode
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
)

const (
	// maxMentioned is the size past which the CLI leaves out, in silence, a file that a prompt names.
	maxMentioned = 256 << 10
	maxSide      = 2000 // the CLI scales a picture down to about this
	maxPixels    = 64 << 20
	jpegQuality  = 80
)

// sendsMessage says that stdin is a message in JSON, which can hold images. Only print mode reads one.
func (l *launch) sendsMessage() bool { return !l.interactive && len(l.Images) > 0 }

// input is what the CLI reads on stdin.
func (a *attempt) input() (string, error) {
	if a.sendsMessage() {
		return a.message()
	}
	parts := []string{a.promptText()}
	for i, picture := range a.Images {
		// A copy, as the prompt has no way to spell some names.
		path, err := a.copyImage(picture, a.path(fmt.Sprintf("image-%d.", i+1)))
		if err != nil {
			return "", fmt.Errorf("the image %s: %w", picture.Path, err)
		}
		parts = append(parts, `@"`+path+`"`)
	}
	return strings.Join(parts, "\n\n"), nil
}

func (l *launch) message() (string, error) {
	type object = map[string]any
	var content []object
	for _, picture := range l.Images {
		data, err := intake.ReadFile(picture.Path)
		if err != nil {
			return "", err
		}
		content = append(content, object{"type": "image", "source": object{"type": "base64", "media_type": picture.MediaType, "data": data}})
	}
	content = append(content, object{"type": "text", "text": l.promptText()})
	line, err := json.Marshal(object{"type": "user", "message": object{"role": "user", "content": content}}, intake.Tolerant())
	return string(line) + "\n", err
}

// checkImages finds what would have interactive mode pass over the images.
func (l *launch) checkImages() error {
	if !l.interactive || len(l.Images) == 0 {
		return nil
	}
	for _, name := range []string{"CLAUDE_CODE_DISABLE_ATTACHMENTS", "CLAUDE_CODE_DISABLE_FILE_MENTIONS"} {
		sets := func(file ambientSettings) bool { return file.Env[name] != nil }
		if l.env.Get(name) != "" || slices.ContainsFunc(l.ambient(), sets) {
			return fmt.Errorf("%s keeps images from Claude Code's interactive mode; unset it, or use claude-cli", name)
		}
	}
	if strings.ContainsAny(l.Scratch, `"#`) {
		return fmt.Errorf(`a prompt cannot name an image in %s; use a directory with no " or # in its path`, l.Scratch)
	}
	return nil
}

// copyImage writes the picture to stem and its format's extension, and returns that path.
func (a *attempt) copyImage(picture provider.Image, stem string) (string, error) {
	data, err := intake.ReadFile(picture.Path)
	if err != nil {
		return "", err
	}
	path := stem + strings.TrimPrefix(picture.MediaType, "image/")
	if len(data) > maxMentioned {
		var size image.Point
		if data, size, err = shrink(data); err != nil {
			return "", err
		}
		path = stem + "jpeg"
		a.reduced = append(a.reduced, fmt.Sprintf("the image %s was sent as a JPEG of %d by %d pixels, as interactive mode takes at most %d KiB",
			picture.Path, size.X, size.Y, maxMentioned>>10))
	}
	return path, os.WriteFile(path, data, 0o600)
}

// shrink returns a picture as a JPEG of at most maxMentioned bytes.
func shrink(data []byte) ([]byte, image.Point, error) {
	if header, _, err := image.DecodeConfig(bytes.NewReader(data)); err == nil && header.Width*header.Height > maxPixels {
		return nil, image.Point{}, fmt.Errorf("it has over %d million pixels; scale it down", maxPixels>>20)
	}
	original, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, image.Point{}, err
	}
	full := original.Bounds().Size()
	longest := max(full.X, full.Y, 1)
	for side := min(longest, maxSide); ; side = side * 3 / 4 {
		size := image.Pt(max(1, full.X*side/longest), max(1, full.Y*side/longest))
		scaled := image.NewRGBA(image.Rectangle{Max: size})
		draw.Draw(scaled, scaled.Rect, image.White, image.Point{}, draw.Src) // a JPEG has no transparency
		draw.BiLinear.Scale(scaled, scaled.Rect, original, original.Bounds(), draw.Over, nil)
		var encoded bytes.Buffer
		if err := jpeg.Encode(&encoded, scaled, &jpeg.Options{Quality: jpegQuality}); err != nil || encoded.Len() <= maxMentioned {
			return encoded.Bytes(), size, err
		}
	}
}
