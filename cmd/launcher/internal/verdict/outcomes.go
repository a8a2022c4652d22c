package verdict

import (
	"fmt"

	"rig.internal/launcher/cmd/launcher/internal/report"
)

// OfOutcomes is the verdict on live work, from a report that was built with a key to compare.
func OfOutcomes(built *report.Report, baseline string, margin float64) (*Result, error) {
	work, err := built.Compare(baseline)
	if err != nil {
		return nil, err
	}
	if len(work.Values) > MostArms {
		return nil, fmt.Errorf("--compare finds %d values, over the limit of %d; choose another key, or some values with --where", len(work.Values), MostArms)
	}
	trials := make([]Trial, len(work.Pieces))
	for i, p := range work.Pieces {
		trials[i] = Trial{Arm: p.Value, Work: p.Work, Runs: p.Runs, Judged: p.Judged, Passed: p.Passed, Cost: p.Cost, Priced: p.Priced, Exact: p.Exact}
	}
	r := Decide(trials, Options{Arms: work.Values, Margin: margin})
	r.Scope = work.Scope
	r.Notes = append(r.Notes, work.Notes...)
	return r, nil
}
