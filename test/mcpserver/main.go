// Command mcpserver is a small stdio MCP server for the tests. Build it with
// harness.Program(t, "test/mcpserver"). MCPSERVER_AGE makes it a server that
// knows only the newest protocol ("new"), or one that "exits" on, or "ignores",
// server/discover.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type (
	none struct{}
	text struct {
		Text string `json:"text"`
	}
	size struct {
		Bytes int `json:"bytes"`
	}
	command struct {
		Command string `json:"command"`
	}
)

func main() {
	server := newServer(os.Getenv("MCPSERVER_AGE"))
	offer(server, "echo", `Answers "echo: " and the text.`, func(_ context.Context, in text) (string, error) {
		return "echo: " + in.Text, nil
	})
	offer(server, "env", "Lists the server's arguments and environment.", func(context.Context, none) (string, error) {
		return strings.Join(append(os.Args[1:], os.Environ()...), "\n"), nil
	})
	offer(server, "shell", "Runs a command with sh.", func(ctx context.Context, in command) (string, error) {
		output, err := exec.CommandContext(ctx, "sh", "-c", in.Command).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%s%w", output, err)
		}
		return string(output), nil
	})
	offer(server, "fail", "Fails with the text.", func(_ context.Context, in text) (string, error) {
		return "", errors.New(in.Text)
	})
	offer(server, "big", "Answers with that many bytes.", func(_ context.Context, in size) (string, error) {
		return strings.Repeat("x", in.Bytes), nil
	})
	offer(server, "hang", "Never answers.", func(ctx context.Context, _ none) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	offer(server, "crash", "Ends the server.", func(context.Context, none) (string, error) {
		die("crashing as asked")
		return "", nil
	})
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		die(err)
	}
}

func newServer(age string) *mcp.Server {
	options := &mcp.ServerOptions{}
	if age == "new" {
		options.SupportedProtocolVersions = mcp.SupportedProtocolVersions()[:1]
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "mcpserver", Version: "1"}, options)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch {
			case method == "server/discover" && age == "exits":
				die("expected initialize")
			case method == "server/discover" && age == "ignores":
				<-ctx.Done()
			}
			return next(ctx, method, request)
		}
	})
	return server
}

func offer[In any](server *mcp.Server, name, description string, run func(context.Context, In) (string, error)) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description},
		func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
			answer, err := run(ctx, in)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer}}}, nil, err
		})
}

func die(why any) {
	fmt.Fprintln(os.Stderr, why)
	os.Exit(1)
}
