//go:build system

package system

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"rig.internal/launcher/test/harness"
)

// pageBrowser is one tab of a headless Chromium, driven over the DevTools pipe.
type pageBrowser struct {
	t       *testing.T
	send    *os.File
	receive *bufio.Reader
	session string
	lastID  int
	// events holds the methods of the notifications since the last open.
	events []string
}

func pageStartBrowser(t *testing.T) *pageBrowser {
	t.Helper()
	theirInput, send, err := os.Pipe()
	pageMust(t, err)
	receive, theirOutput, err := os.Pipe()
	pageMust(t, err)
	pageMust(t, receive.SetReadDeadline(time.Now().Add(2*harness.Patience)))

	home := t.TempDir()
	chromium := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars", "--remote-debugging-pipe",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+home)
	chromium.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	chromium.ExtraFiles, chromium.SysProcAttr = []*os.File{theirInput, theirOutput}, &syscall.SysProcAttr{Setpgid: true}
	pageMust(t, chromium.Start())
	theirInput.Close()
	theirOutput.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-chromium.Process.Pid, syscall.SIGKILL)
		_ = chromium.Wait()
		send.Close()
		receive.Close()
	})

	b := &pageBrowser{t: t, send: send, receive: bufio.NewReader(receive)}
	var opened struct{ TargetID, SessionID string }
	b.call("Target.createTarget", harness.Map{"url": "about:blank"}, &opened)
	b.call("Target.attachToTarget", harness.Map{"targetId": opened.TargetID, "flatten": true}, &opened)
	b.session = opened.SessionID
	for _, domain := range []string{"Network", "Log", "Page"} {
		b.call(domain+".enable", nil, nil)
	}
	return b
}

func pageMust(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type pageMessage struct {
	ID            int
	Method        string
	Result, Error json.RawMessage
}

func (b *pageBrowser) next() pageMessage {
	b.t.Helper()
	frame, err := b.receive.ReadBytes(0)
	pageMust(b.t, err)
	var message pageMessage
	pageMust(b.t, json.Unmarshal(frame[:len(frame)-1], &message))
	if message.Method != "" {
		b.events = append(b.events, message.Method)
	}
	return message
}

func (b *pageBrowser) call(method string, params harness.Map, result any) {
	b.t.Helper()
	b.lastID++
	request := harness.Map{"id": b.lastID, "method": method}
	if params != nil {
		request["params"] = params
	}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	frame, err := json.Marshal(request)
	pageMust(b.t, err)
	_, err = b.send.Write(append(frame, 0))
	pageMust(b.t, err)
	reply := b.next()
	for reply.ID != b.lastID {
		reply = b.next()
	}
	if reply.Error != nil {
		b.t.Fatalf("%s: %s", method, reply.Error)
	}
	if result != nil {
		pageMust(b.t, json.Unmarshal(reply.Result, result))
	}
}

// open loads a file in a colour scheme and a window's width.
func (b *pageBrowser) open(path, scheme string, width int) {
	b.t.Helper()
	b.call("Emulation.setEmulatedMedia", harness.Map{"features": []harness.Map{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
	b.call("Emulation.setDeviceMetricsOverride", harness.Map{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.events = nil
	b.call("Page.navigate", harness.Map{"url": "file://" + path}, nil)
	for b.count("Page.loadEventFired") == 0 {
		b.next()
	}
}

func (b *pageBrowser) count(method string) (n int) {
	for _, event := range b.events {
		if event == method {
			n++
		}
	}
	return n
}

func (b *pageBrowser) evaluate(script string, into any) {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", harness.Map{"expression": script, "returnByValue": true}, &reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s", reply.ExceptionDetails)
	}
	pageMust(b.t, json.Unmarshal(reply.Result.Value, into))
}
