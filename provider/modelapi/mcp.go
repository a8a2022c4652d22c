package modelapi

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
)

const (
	connectTimeout = time.Minute // long enough for npx to fetch a server
	// exitGrace is how long a server has to exit by itself once its stdin has closed.
	exitGrace      = time.Second
	maxServerTools = 1000
)

// mcpServer is one of the character's servers, for the length of an attempt.
type mcpServer struct {
	name     string
	child    *proc.Child // nil if it is remote
	session  *mcp.ClientSession
	hangUp   context.CancelFunc
	tools    []tool
	warnings []string
	lost     bool // a call found the connection closed
}

type mcpServers []*mcpServer

// connectServers starts all the servers at once. One that fails is left out,
// with a warning.
func connectServers(ctx context.Context, request provider.Request, key credential) mcpServers {
	var servers mcpServers
	var connecting sync.WaitGroup
	for _, name := range slices.Sorted(maps.Keys(request.Agent.MCPServers)) {
		server := &mcpServer{name: name}
		servers = append(servers, server)
		connecting.Go(func() {
			if err := server.connect(ctx, request, key); err != nil && ctx.Err() == nil {
				server.warn("is left out: " + server.explain(err))
			}
		})
	}
	connecting.Wait()
	return servers
}

func (all mcpServers) tools() []tool {
	var tools []tool
	for _, server := range all {
		tools = append(tools, server.tools...)
	}
	return tools
}

func (all mcpServers) warnings() []string {
	var warnings []string
	for _, server := range all {
		warnings = append(warnings, server.warnings...)
	}
	return warnings
}

func (all mcpServers) close() {
	var closing sync.WaitGroup
	for _, server := range all {
		closing.Go(server.close)
	}
	closing.Wait()
}

func (s *mcpServer) connect(ctx context.Context, request provider.Request, key credential) error {
	// An SSE stream lives as long as the context that opened it, so the time
	// limit on connecting cannot be that context's own.
	ctx, s.hangUp = context.WithCancel(ctx)
	limit := time.AfterFunc(connectTimeout, s.hangUp)
	defer limit.Stop()

	transport, err := s.transport(request, key)
	if err != nil {
		return err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "launcher", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	if s.session, err = client.Connect(ctx, transport, nil); err == nil {
		s.tools, err = s.listTools(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("it gave no answer within %s", connectTimeout)
	}
	return err
}

func (s *mcpServer) listTools(ctx context.Context) ([]tool, error) {
	var tools []tool
	for listed, err := range s.session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if len(tools) == maxServerTools {
			return nil, fmt.Errorf("it lists more than %d tools", maxServerTools)
		}
		tools = append(tools, s.offer(listed))
	}
	return tools, nil
}

// explain prefers a dead server's own last words to the closed pipe that they caused.
func (s *mcpServer) explain(err error) string {
	if s.child == nil {
		return clip(withoutURL(err).Error(), maxErrorMessage)
	}
	exit := s.stopChild()
	said := strings.Join(strings.Fields(exit.Stderr), " ")
	said = strings.ToValidUTF8(said[max(0, len(said)-maxErrorMessage):], "")
	if exit.Stopped || exit.Code == 0 {
		return strings.TrimSuffix(clip(err.Error(), maxErrorMessage)+": "+said, ": ")
	}
	return strings.TrimSuffix(exit.String()+": "+said, ": ")
}

func (s *mcpServer) warn(what string) {
	if warning := fmt.Sprintf("MCP server %q %s", s.name, what); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

func (s *mcpServer) stopChild() proc.Exit {
	_ = s.child.Stdin.Close() // the session may have closed it
	select {
	case <-s.child.Done():
	case <-time.After(exitGrace):
	}
	exit := s.child.Stop()
	_ = s.child.Stdout.Close()
	return exit
}

func (s *mcpServer) close() {
	defer s.hangUp()
	if s.child != nil {
		s.stopChild()
	}
	if s.session == nil {
		return
	}
	// Saying goodbye to a remote server is a courtesy, not worth a long wait.
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = s.session.Close()
	}()
	select {
	case <-closed:
	case <-time.After(exitGrace):
	}
}
