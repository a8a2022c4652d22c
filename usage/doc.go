// Package usage holds the TOKEN_USAGE event, prices an attempt's calls into its
// rows, and keeps events in a ledger.
package usage
