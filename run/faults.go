package run

import (
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"
)

// faults gathers what goes wrong with the state directory while a run goes on,
// as warnings. It is safe for concurrent use.
type faults struct {
	dir string
	log *zap.Logger

	mu       sync.Mutex
	subjects []string // each gets one warning
	warnings []string
}

// write notes a write that failed, if err is set.
func (f *faults) write(err error) {
	if err != nil {
		f.warn("write", fmt.Sprintf(
			"cannot write the state directory %s (%v); make room or set LAUNCHER_STATE_DIR. The run goes on, and its event is in the log", f.dir, err))
	}
}

func (f *faults) warn(subject, warning string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.subjects, subject) {
		f.subjects, f.warnings = append(f.subjects, subject), append(f.warnings, warning)
		f.log.Warn(warning)
	}
}

// drain returns the warnings since it was last called.
func (f *faults) drain() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	warnings := f.warnings
	f.warnings = nil
	return warnings
}
