package setup

import (
	"cmp"
	"slices"

	"rig.internal/launcher/internal/trace"
	"rig.internal/launcher/provider"
)

// traceVariables tell a child where it is in a trace.
var traceVariables = []string{trace.ParentVariable, trace.StateVariable}

// newExporter returns nil if tracing is off.
func (m *Machine) newExporter() (*trace.Exporter, error) {
	config, err := trace.ConfigFrom(m.Getenv)
	if config == nil {
		return nil, err
	}
	return trace.NewExporter(config, m.vendorOf, m.Log), nil
}

// vendorOf is the provider's own name if it serves any vendor's models.
func (m *Machine) vendorOf(providerName string) string {
	if p, _ := m.Catalog.Find(providerName); p != nil {
		return cmp.Or(p.Traits().Vendor, providerName)
	}
	return providerName
}

// UnderSpan returns a request whose CLI and tools are told that they work under that span.
func UnderSpan(request provider.Request, traceparent, tracestate string) provider.Request {
	request.Environ = append(without(request.Environ, traceVariables...), trace.ParentVariable+"="+traceparent)
	if tracestate != "" {
		request.Environ = append(request.Environ, trace.StateVariable+"="+tracestate)
	}
	request.ForTools = slices.Concat(request.ForTools, traceVariables)
	return request
}
