// Package fleet shares cooldowns, readings and events between pods through a
// Valkey or Redis. The state directory stays the truth: runs read only that,
// and this package keeps it and the store in step.
package fleet

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/internal/text/plaintext"
)

// Variable names the store.
const Variable = "LAUNCHER_FLEET_URL"

const (
	// prefix keeps the keys apart from other programs', and from those of another format.
	prefix = "launcher:v1:"
	// retention is how long the store keeps anything.
	retention = 35 * 24 * time.Hour
	// commandLimit bounds one command, its connection included.
	commandLimit = 5 * time.Second
	maxURLBytes  = 4096
)

// Address is where a store is. It prints without its credential.
type Address struct {
	scheme, host   string
	user, password string
	database       int
}

// ParseURL reads the value of Variable. Its error quotes none of it, as any part may be the password's.
func ParseURL(text string) (Address, error) {
	bad := func(problem string) (Address, error) {
		return Address{}, fmt.Errorf("%s %s; write redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS, and percent-encode the password",
			Variable, problem)
	}
	parsed, err := url.Parse(text)
	switch {
	case len(text) > maxURLBytes:
		return bad("is over the limit of 4 KiB")
	case err != nil:
		return bad("is not a URL")
	case parsed.Scheme != "redis" && parsed.Scheme != "rediss":
		return bad("has the wrong scheme")
	case parsed.Hostname() == "":
		return bad("names no host")
	case strings.ContainsAny(text, "?#"):
		return bad("has a ? or a #")
	}
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "6379"), 10, 16)
	if err != nil || port == 0 {
		return bad("has a port that is not from 1 to 65535")
	}
	database, err := strconv.ParseUint(cmp.Or(strings.TrimPrefix(parsed.Path, "/"), "0"), 10, 16)
	if err != nil {
		return bad("has a path that is not a database's number")
	}
	address := Address{scheme: parsed.Scheme, host: net.JoinHostPort(parsed.Hostname(), strconv.FormatUint(port, 10)), database: int(database)}
	if password, hasBoth := parsed.User.Password(); hasBoth {
		address.user, address.password = parsed.User.Username(), password
	} else {
		address.password = parsed.User.Username() // as valkey-cli reads it
	}
	return address, nil
}

func (a Address) String() string { return fmt.Sprintf("%s://%s/%d", a.scheme, a.host, a.database) }

// Password is what must be masked.
func (a Address) Password() string { return a.password }

func (a Address) dial(ctx context.Context) (redis.Conn, error) {
	dial := new(net.Dialer).DialContext
	if a.scheme == "rediss" {
		dial = new(tls.Dialer).DialContext // the client's own handshake does not end with ctx
	}
	return redis.DialContext(ctx, "tcp", a.host,
		redis.DialContextFunc(dial), redis.DialUsername(a.user), redis.DialPassword(a.password), redis.DialDatabase(a.database))
}

// explain names the store in an error. A server may quote the password that it refuses.
func (a Address) explain(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	switch {
	case isTimeout(err):
		text = "it did not answer in time"
	case strings.HasPrefix(text, "NOAUTH"):
		text = "it needs a password; put one in " + Variable + ", as in redis://:PASSWORD@HOST"
	case strings.HasPrefix(text, "WRONGPASS"):
		text = "it refused the user or password in " + Variable
	}
	if a.password != "" {
		text = strings.ReplaceAll(text, a.password, "***")
	}
	return fmt.Errorf("the fleet's store %s: %.300s", a, plaintext.Printable(text))
}

// isTimeout takes both errors, as the client sets the socket's deadline to the context's and either may pass first.
func isTimeout(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

// Store is a fleet's store, as one state directory uses it. A nil Store is none.
type Store struct {
	Address
	dir   state.Dir
	local quota.Tracker
}

// Open returns the store at a URL, or nil for an empty one. It does not connect.
func Open(text string, dir state.Dir) (*Store, error) {
	if text == "" {
		return nil, nil
	}
	address, err := ParseURL(text)
	if err != nil {
		return nil, err
	}
	return &Store{Address: address, dir: dir, local: quota.NewTracker(dir)}, nil
}

// connection carries one command at a time, and connects when it must.
type connection struct {
	*Store
	turn chan struct{}
	conn redis.Conn
}

func (s *Store) connect() *connection { return &connection{Store: s, turn: make(chan struct{}, 1)} }

func (c *connection) close() {
	c.turn <- struct{}{}
	c.hangUp()
	<-c.turn
}

func (c *connection) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

// call runs a script, which answers with the store's time and then a list of texts.
func (c *connection) call(ctx context.Context, script *redis.Script, args ...any) (reply []string, at clock, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, at, ctx.Err()
	}
	wasOpen := c.conn != nil
	reply, err = c.send(ctx, script, args)
	if err != nil && wasOpen && ctx.Err() == nil { // the store may have restarted, and every script can be repeated
		reply, err = c.send(ctx, script, args)
	}
	if err != nil {
		return nil, at, err
	}
	if len(reply) == 0 {
		return nil, at, errReply
	}
	if at.store, err = strconv.ParseInt(reply[0], 10, 64); err != nil {
		return nil, at, errReply
	}
	at.pod = time.Now()
	return reply[1:], at, nil
}

var errReply = errors.New("its answer is not that of a Valkey or Redis")

func (c *connection) send(ctx context.Context, script *redis.Script, args []any) (reply []string, err error) {
	if c.conn == nil {
		if c.conn, err = c.dial(ctx); err != nil {
			return nil, err
		}
	}
	if reply, err = redis.Strings(script.DoContext(ctx, c.conn, args...)); err != nil {
		c.hangUp()
	}
	return reply, err
}

// clock is one moment on the store's clock and on the pod's. Only the store's orders what pods write.
type clock struct {
	store int64 // milliseconds since 1970
	pod   time.Time
}

// skew is how far the store is ahead, in whole seconds so that a time converts alike each time.
func (c clock) skew() time.Duration { return time.UnixMilli(c.store).Sub(c.pod).Round(time.Second) }

// stamp is a time of the pod's on the store's clock, and never in its future.
func (c clock) stamp(t time.Time) int64 { return c.store - max(c.pod.Sub(t).Milliseconds(), 0) }
