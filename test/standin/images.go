package standin

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"math/rand/v2"
	"regexp"
)

// Picture returns a square PNG of noise, which takes about 4 bytes for each pixel.
func Picture(side int) []byte {
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix) // it cannot fail
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, picture) // nor can a buffer
	return encoded.Bytes()
}

// inlineImage matches an image as OpenAI takes it, in a data URL, or as Anthropic does, in a block's source.
var inlineImage = regexp.MustCompile(`"(?:image_url|url)":\s*"data:image/\w+;base64,([^"]+)"|"source":\s*\{[^{}]*"data":\s*"([^"]+)"`)

// Images returns the files of the pictures in a request, in order.
func (r Request) Images() [][]byte {
	var images [][]byte
	for _, match := range inlineImage.FindAllSubmatch(r.Body, -1) {
		if data, err := base64.StdEncoding.DecodeString(string(match[1]) + string(match[2])); err == nil {
			images = append(images, data)
		}
	}
	return images
}
