package modelapi

import (
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/environ"
)

// modelCredentials are withheld from every server, whichever hop starts it.
var modelCredentials = []string{
	"OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "ANTHROPIC_API_KEY", bearerVariable, "CLAUDE_CODE_OAUTH_TOKEN",
}

func (s *mcpServer) transport(request provider.Request, key credential) (mcp.Transport, error) {
	config := request.Agent.MCPServers[s.name]
	env := environ.For(request, nil)
	env.Unset(append([]string{key.variable}, modelCredentials...)...)
	for _, entry := range env.List() {
		if name, value, _ := strings.Cut(entry, "="); key.foundIn(value) {
			env.Unset(name)
		}
	}
	expand := func(text string) string {
		if text = env.Expand(text); !key.foundIn(text) {
			return text
		}
		s.warn("is not given the model's key, which its config asks for; give it a key of its own")
		return ""
	}

	if config.Command == "" {
		return remoteTransport(config, expand)
	}
	for name, value := range config.Env {
		env.Set(name, expand(value))
	}
	argv := []string{expand(config.Command)}
	for _, arg := range config.Args {
		argv = append(argv, expand(arg))
	}
	var err error
	s.child, err = proc.Start(proc.Spec{Argv: argv, Env: env.List(), Dir: request.Workdir, Marker: request.Marker, Wiring: proc.Duplex})
	if err != nil {
		return nil, err
	}
	return &mcp.IOTransport{Reader: onlyMessages(s.child.Stdout), Writer: s.child.Stdin}, nil
}

func remoteTransport(config provider.MCPServer, expand func(string) string) (mcp.Transport, error) {
	address, valid := parseAddress(expand(config.URL))
	if !valid {
		return nil, errors.New("it needs a command, or an http:// or https:// url")
	}
	header := http.Header{}
	for name, value := range config.Headers {
		header.Set(name, expand(value))
	}
	// Redirects, and the endpoint that an SSE server names, come through here too.
	client := &http.Client{Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		if !sameOrigin(request.URL, address) {
			return nil, errors.New("the server pointed outside its configured address, which is not followed")
		}
		request = request.Clone(request.Context())
		maps.Copy(request.Header, header)
		response, err := http.DefaultTransport.RoundTrip(request)
		// The SDK limits each event of a stream, and reads any other body whole.
		if err == nil && request.Method != http.MethodGet {
			response.Body = http.MaxBytesReader(nil, response.Body, maxMessageBytes)
		}
		return response, err
	})}
	if strings.EqualFold(config.Type, "sse") {
		return &mcp.SSEClientTransport{Endpoint: address.String(), HTTPClient: client, MaxEventSize: maxMessageBytes}, nil
	}
	return &mcp.StreamableClientTransport{Endpoint: address.String(), HTTPClient: client, DisableStandaloneSSE: true}, nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
