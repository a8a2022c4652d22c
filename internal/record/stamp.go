package record

import "os"

// Stamp changes whenever a record does.
type Stamp struct{ size, tailTime int64 }

// Stamp spares a follower from reading a record that has not changed.
func (s *Store) Stamp(eventID string) (stamp Stamp) {
	if info, err := os.Stat(s.path(eventID, suffix)); err == nil {
		stamp.size = info.Size()
	}
	if info, err := os.Stat(s.path(eventID, tailSuffix)); err == nil {
		stamp.tailTime = info.ModTime().UnixNano()
	}
	return stamp
}
