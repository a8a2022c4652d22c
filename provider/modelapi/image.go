package modelapi

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
)

// maxImageBytes bounds all of a prompt's images, which no vendor takes more of.
// A server with a lower limit says so itself.
const maxImageBytes = 48 << 20

type image struct {
	mediaType string
	data      string // in base64
}

func loadImages(files []provider.Image) ([]image, error) {
	var images []image
	total := 0
	for _, file := range files {
		data, err := intake.ReadFile(file.Path)
		if err != nil {
			return nil, fmt.Errorf("cannot read an image: %w", err)
		}
		if total += len(data); total > maxImageBytes {
			return nil, fmt.Errorf("with %s, the images are over %d MiB; send fewer or smaller ones", file.Path, maxImageBytes>>20)
		}
		images = append(images, image{file.MediaType, base64.StdEncoding.EncodeToString(data)})
	}
	return images, nil
}

func chatPrompt(text string, images []image) jsontext.Value {
	var parts []any
	for _, shown := range images {
		address := "data:" + shown.mediaType + ";base64," + shown.data
		parts = append(parts, map[string]any{"type": "image_url", "image_url": map[string]string{"url": address}})
	}
	content, _ := encode(withWords(parts, text)) // strings always encode
	return content
}

func threadPrompt(text string, images []image) []any {
	var blocks []any
	for _, shown := range images {
		source := map[string]string{"type": "base64", "media_type": shown.mediaType, "data": shown.data}
		blocks = append(blocks, map[string]any{"type": "image", "source": source})
	}
	return withWords(blocks, text)
}

// withWords puts the words after the images, as Anthropic advises. A blank part would be rejected.
func withWords(parts []any, text string) []any {
	if strings.TrimSpace(text) == "" {
		return parts
	}
	return append(parts, textPart(quoted(text)))
}
