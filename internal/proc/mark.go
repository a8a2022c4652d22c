package proc

import (
	"crypto/sha256"
	"encoding/binary"
	"net/url"
	"os"
	"slices"
	"strings"
)

// MarkVariable holds the marks of every attempt that a process descends from,
// so that a launcher run by another's tool belongs to both.
const MarkVariable = "STARTED_BY_LAUNCHER"

// mark is what the descendants of one attempt, or of one child, inherit. A
// process can clear or overwrite its environment, as daemons that set their
// title do, so on Linux it also carries the mark as a number: its stamp.
type mark struct {
	word        string
	stamp, mask uint64
}

const (
	stampBits   = 31 // for the attempt, and as many again for the child
	childMask   = 1<<stampBits - 1
	stampedFlag = 1 << (2 * stampBits)
)

func attemptMark(marker string) mark {
	return mark{word: url.QueryEscape(marker), stamp: stampedFlag | hash(marker)<<stampBits, mask: ^uint64(childMask)}
}

func (m mark) child(word string) mark {
	return mark{word: word, stamp: m.stamp | hash(word), mask: ^uint64(0)}
}

func hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:]) >> (64 - stampBits)
}

func markEnv(env []string, attempt, child mark) []string {
	words := strings.Fields(os.Getenv(MarkVariable) + " " + attempt.word + " " + child.word)
	return append(slices.Clip(env), MarkVariable+"="+strings.Join(words, " "))
}

// isDisplacedOn says whether a process has another attempt's stamp.
func (m mark) isDisplacedOn(pid int) bool {
	stamp := readStamp(pid)
	return stamp>>(2*stampBits) == 1 && stamp&m.mask != m.stamp
}

func (m mark) isOn(pid int) bool {
	if readStamp(pid)&m.mask == m.stamp {
		return true
	}
	for entry := range strings.SplitSeq(string(readEnviron(pid)), "\x00") {
		if words, ok := strings.CutPrefix(entry, MarkVariable+"="); ok && slices.Contains(strings.Fields(words), m.word) {
			return true
		}
	}
	return false
}
