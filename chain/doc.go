// Package chain turns a config into a Plan, an ordered list of hops, and walks
// it: it decides which hop to try, what to tell it of earlier work, and when a
// run is over. It knows no provider by name and stores nothing: policy is pure
// functions, and a Host does everything that has an effect.
package chain
