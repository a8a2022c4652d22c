package setup

import "time"

// fleetWarningPause keeps a server that is polled from filling its log while the store is down.
const fleetWarningPause = 10 * time.Minute

// WarnOfFleet logs a fault of the fleet's store that no run has met, unless one was logged a short while ago.
func (m *Machine) WarnOfFleet(warning string) {
	last, now := m.fleetWarned.Load(), time.Now()
	if (last == nil || now.Sub(*last) >= fleetWarningPause) && m.fleetWarned.CompareAndSwap(last, &now) {
		m.Log.Warn(warning)
	}
}
