package fleet

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/state"
)

func TestAURLIsReadOrRefusedWithoutItsPassword(t *testing.T) {
	for text, want := range map[string]Address{
		"redis://valkey":                 {scheme: "redis", host: "valkey:6379"},
		"rediss://me:a%2Fb@[::1]:6380/2": {scheme: "rediss", host: "[::1]:6380", user: "me", password: "a/b", database: 2},
		"redis://hunter2@valkey/":        {scheme: "redis", host: "valkey:6379", password: "hunter2"},
	} {
		if got, err := ParseURL(text); err != nil || got != want {
			t.Errorf("%s: %#v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"hunter2", "http://:hunter2@valkey", "redis://:hunter2/x@valkey", "redis://me:1/hunter2@valkey", "redis://me:1#hunter2@valkey", "redis://:hunter2@",
		"redis://:hunter2%@valkey", "redis://valkey?password=hunter2", "redis://:hunter2@valkey:70000", "redis://" + strings.Repeat("hunter2", 600),
	} {
		if _, err := ParseURL(text); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), Variable) {
			t.Errorf("%.40s: %v", text, err)
		}
	}
}

// listen serves each connection, which stays open until the test ends.
func listen(t *testing.T, scheme string, serve func(net.Conn)) *Store {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
				_, _ = io.Copy(io.Discard, conn)
			}()
		}
	}()
	store, err := Open(fmt.Sprintf("%s://:hunter2@%s", scheme, listener.Addr()), state.Dir{Path: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestAStoreThatNeverAnswersIsWaitedForOnce(t *testing.T) {
	for _, scheme := range []string{"redis", "rediss"} {
		var warnings []string
		link := listen(t, scheme, func(net.Conn) {}).Link(func(warning string) { warnings = append(warnings, warning) })
		link.Join("team")
		if link.left > 0 {
			t.Errorf("%s: it would wait %v more", scheme, link.left)
		}
		link.Join("other")
		if link.Swap(func(chain.Cooldowns) chain.Cooldowns {
			return chain.Cooldowns{{Account: "team", Until: time.Now().Add(time.Hour)}}
		}) {
			t.Errorf("%s: a swap was taken for done", scheme)
		}
		link.Finish()()
		link.Close()
		link.tasks.Wait()
		if len(warnings) != 1 || !strings.Contains(warnings[0], "200 ms") {
			t.Errorf("%s: %q", scheme, warnings)
		}
	}
}

func TestAWrongAnswerIsAnErrorWithoutThePassword(t *testing.T) {
	for _, answer := range []string{"-ERR unknown command 'AUTH', with args 'hunter2'\r\n", "HTTP/1.1 400 Bad Request\r\n", "+OK\r\n*0\r\n", "+OK\r\n:1\r\n"} {
		store := listen(t, "redis", func(conn net.Conn) {
			_, _ = bufio.NewReader(conn).ReadByte()
			_, _ = io.WriteString(conn, answer)
		})
		if err := store.Ping(t.Context()); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", answer, err)
		}
	}
}
