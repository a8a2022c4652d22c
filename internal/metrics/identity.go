package metrics

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"syscall"
)

const (
	identitySuffix   = ".id"
	identityVersion  = 1
	maxIdentityBytes = 4 << 10
	headBytes        = 256 // enough of the first line to hold its eventId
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
func identify(ledger string) string {
	if id, err := storedIdentity(ledger); err == nil && id != "" {
		return labelValue(id)
	}
	return fingerprint(ledger)
}

func storedIdentity(ledger string) (string, error) {
	file, err := os.OpenFile(ledger+identitySuffix, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	var stored identity
	if json.NewDecoder(io.LimitReader(file, maxIdentityBytes)).Decode(&stored) != nil {
		stored = identity{}
	}
	head := fingerprint(ledger)
	switch {
	case stored.Version > identityVersion, stored.ID != "" && stored.Head == head:
		return stored.ID, nil
	case stored.ID != "" && stored.Head == "": // the ledger has had its first event
	case head != "":
		stored.ID = head
	default:
		stored.ID = shortHash([]byte(rand.Text()))
	}
	if err := file.Truncate(0); err != nil {
		return "", err
	}
	return stored.ID, json.NewEncoder(io.NewOffsetWriter(file, 0)).Encode(identity{identityVersion, stored.ID, head})
}

// fingerprint hashes the start of a ledger's first line; it is empty if there is none.
func fingerprint(ledger string) string {
	file, err := os.Open(ledger)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, headBytes))
	line, _, ended := bytes.Cut(start, []byte("\n"))
	if !ended && len(line) < headBytes {
		return ""
	}
	return shortHash(line)
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}
