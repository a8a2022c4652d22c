package metrics

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"rig.internal/launcher/internal/disk"
)

const (
	identitySuffix   = ".id"
	identityVersion  = 1
	maxIdentityBytes = 4 << 10
	headBytes        = 256      // enough of the first line to hold its eventId
	tailBytes        = 16 << 10 // likewise of the last lines
)

// identity names a ledger for as long as it only grows. Queries need that to
// tell two pods on one ledger, whose totals are the same runs, from two pods on
// two. It is stored because a ledger needs its name while it is still empty.
type identity struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Head    string `json:"head"` // the ledger's fingerprint
}

// identify returns a ledger's name. Where none can be stored, it is named after
// its first event.
func identify(ledger string) (string, error) {
	file, err := os.OpenFile(ledger+identitySuffix, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		file, err = os.Open(ledger + identitySuffix) // a volume that has turned read-only keeps its name
	}
	if err != nil {
		return fingerprint(ledger)
	}
	defer func() { _ = file.Close() }()
	_ = disk.Lock(context.Background(), file, syscall.LOCK_EX) // without locks, the ledger cannot be read either
	var stored identity
	if json.NewDecoder(io.LimitReader(file, maxIdentityBytes)).Decode(&stored) != nil {
		stored = identity{}
	}
	head, err := fingerprint(ledger)
	switch {
	case err != nil, stored.Version > identityVersion, stored.ID != "" && stored.Head == head:
		return labelValue(stored.ID), err
	case stored.Head != "": // another ledger has taken its place
		stored.ID = ""
	}
	id := cmp.Or(stored.ID, head, shortHash([]byte(rand.Text())))
	// Written over, not cut first, which on a full disk would lose the name.
	text, _ := json.Marshal(identity{identityVersion, id, head})
	if _, err := file.WriteAt(append(text, '\n'), 0); err != nil {
		return labelValue(cmp.Or(stored.ID, head)), nil //nolint:nilerr // the name needs no file, unless the ledger is empty
	}
	return labelValue(id), file.Truncate(int64(len(text)) + 1)
}

// fingerprint hashes the start of a ledger's first line; it is empty if there is none.
func fingerprint(ledger string) (string, error) {
	start, err := readRange(ledger, 0, headBytes)
	line, _, ended := bytes.Cut(start, []byte("\n"))
	if !ended && len(line) < headBytes {
		return "", err
	}
	return shortHash(line), err
}

// place is an offset in one ledger. It knows the bytes before it, so it is not
// taken for the same offset in a ledger that was restored or edited.
type place struct {
	Ledger string `json:"ledger"`
	Offset int64  `json:"offset"`
	Tail   string `json:"tail"`
}

func (p *place) moveTo(ledger string, offset int64) {
	p.Offset, p.Tail = offset, tailBefore(ledger, offset)
}

func (p *place) isIn(ledger, id string) bool {
	return p.Ledger == id && p.Tail != "" && p.Tail == tailBefore(ledger, p.Offset)
}

// tailBefore is empty if those bytes cannot be read.
func tailBefore(ledger string, offset int64) string {
	size := min(offset, tailBytes)
	if tail, err := readRange(ledger, offset-size, size); err == nil && int64(len(tail)) == size {
		return shortHash(tail)
	}
	return ""
}

// readRange returns as much of a range as a file has. One that is not there is empty.
func readRange(path string, offset, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.NewSectionReader(file, offset, max(size, 0)))
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}
