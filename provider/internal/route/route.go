// Package route names where a hop's requests go.
package route

import (
	"cmp"
	"net"
	"net/url"
)

// Of is an address's host and port. It leaves out the rest, which may hold a credential.
func Of(address *url.URL) string {
	port := "443"
	if address.Scheme == "http" {
		port = "80"
	}
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port))
}
