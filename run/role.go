package run

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/provider"
)

// Limits on what a request gives to every hop.
const (
	maxImages     = 20
	maxImageBytes = 20 << 20
	maxTimeoutMs  = 1_000_000_000_000
)

func (q Request) role() chain.Role {
	if string(q.ReplySchema) == "null" {
		q.ReplySchema = nil
	}
	return chain.Role{
		ReadOnly: q.ReadOnly != nil && *q.ReadOnly, ReplySchema: q.ReplySchema,
		PermissionMode: q.PermissionMode, MaxTurns: q.MaxTurns, TimeoutMs: q.TimeoutMs, MaxBudgetUSD: q.MaxBudgetUSD,
	}
}

func (q Request) validateRole() error {
	if schema := q.role().ReplySchema; schema != nil {
		if _, err := replyschema.Parse(schema); err != nil {
			return fmt.Errorf("replySchema: %w", err)
		}
	}
	switch {
	case q.MaxTurns != nil && *q.MaxTurns < 0:
		return errors.New("maxTurns cannot be negative; 0 is no limit")
	case q.MaxBudgetUSD != nil && *q.MaxBudgetUSD < 0:
		return errors.New("maxBudgetUsd cannot be negative; 0 is no limit")
	case q.TimeoutMs != nil && (*q.TimeoutMs < 0 || *q.TimeoutMs > maxTimeoutMs):
		return fmt.Errorf("timeoutMs must be from 0, which is no limit, to %d", maxTimeoutMs)
	case q.PermissionMode != "" && !slices.Contains(config.PermissionModes(), q.PermissionMode):
		return fmt.Errorf("permission mode %.40q is not known; use one of %v", q.PermissionMode, config.PermissionModes())
	case len(q.Images) > maxImages:
		return fmt.Errorf("images: %d is over the limit of %d; use fewer", len(q.Images), maxImages)
	}
	return nil
}

// labels returns the request's labels over the config's.
func (p *Prepared) labels() (map[string]string, error) {
	labels := map[string]string{}
	maps.Copy(labels, p.chain.Plan.Labels)
	maps.Copy(labels, p.request.RunLabels)
	if err := (Request{RunLabels: labels}).validateLabels(); err != nil {
		return nil, err
	}
	for key, value := range labels {
		labels[key] = p.chain.Secrets.Known(value)
	}
	return labels, nil
}

// findImages makes sure of each file: a CLI goes on without one that is missing.
func (p *Prepared) findImages() ([]provider.Image, error) {
	images := make([]provider.Image, len(p.request.Images))
	for i, path := range p.request.Images {
		absolute, err := filepath.Abs(p.machine.ExpandHome(path))
		if err == nil {
			images[i].Path = absolute
			images[i].MediaType, err = imageType(absolute)
		}
		if err != nil {
			return nil, fmt.Errorf("image: %w", err)
		}
	}
	return images, nil
}

func imageType(path string) (string, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", fmt.Errorf("%w; check the path", err)
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is no plain file; save the picture in one", path)
	case info.Size() > maxImageBytes:
		return "", fmt.Errorf("%s is over the limit of %d MiB; scale it down", path, maxImageBytes>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	const sniffed = 512
	start, err := io.ReadAll(io.LimitReader(file, sniffed))
	mediaType := http.DetectContentType(start)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType) {
		err = cmp.Or(err, fmt.Errorf("%s is no PNG, JPEG, GIF or WebP; convert it to one", path))
	}
	return mediaType, err
}
