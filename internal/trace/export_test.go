package trace

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"rig.internal/launcher/test/expect"
	"rig.internal/launcher/usage"
)

func oneCall() Run { return runOf(usage.Failed, call("1", "", at(1), at(2))) }

func TestJSONWithGzipHeadersAndMutualTLS(t *testing.T) {
	var header http.Header
	var body []byte
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if unpacked, err := gzip.NewReader(r.Body); err == nil {
			header = r.Header
			body, _ = io.ReadAll(unpacked)
		}
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificate := writePEM(t, "CERTIFICATE", server.Certificate().Raw)

	err = exporterOf(t, map[string]string{
		otlp + "ENDPOINT": server.URL, otlp + "PROTOCOL": "grpc", otlp + "TRACES_PROTOCOL": "http/json", otlp + "COMPRESSION": "gzip",
		otlp + "CERTIFICATE": certificate, otlp + "CLIENT_CERTIFICATE": certificate, otlp + "CLIENT_KEY": writePEM(t, "PRIVATE KEY", key),
		otlp + "HEADERS":           "Authorization = Basic%20a+b== ,",
		"OTEL_RESOURCE_ATTRIBUTES": "team=a%2Cb,service.name=loser", "OTEL_SERVICE_NAME": "winner",
	}).Send(t.Context(), oneCall())
	if err != nil {
		t.Fatal(err)
	}

	expect.Equal(t, "headers", []string{header.Get("Authorization"), header.Get("Content-Type"), header.Get("Content-Encoding")},
		[]string{"Basic a+b==", "application/json", "gzip"})
	for _, part := range []string{
		`"traceId":"` + traceID + `"`, `"startTimeUnixNano":"1800000001000000000"`, `"kind":3`, `"status":{"code":2}`,
		`{"intValue":"4301"}`, `{"doubleValue":0.123456789}`, `{"boolValue":false}`, `{"stringValue":"a,b"}`, `{"stringValue":"winner"}`,
	} {
		if !strings.Contains(string(body), part) {
			t.Errorf("no %s in %s", part, body)
		}
	}
}

func writePEM(t *testing.T, kind string, data []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWhatACollectorAnswers(t *testing.T) {
	for name, test := range map[string]struct {
		status         int
		header         [2]string
		body, protocol string
		problem        string
		requests       int64
	}{
		"a refusal":      {status: 401, body: "bad key swordfish", problem: "401 Unauthorized", requests: 1},
		"a redirect":     {status: 307, header: [2]string{"Location", "/elsewhere"}, problem: "307", requests: 1},
		"busy for now":   {status: 503, requests: 2},
		"busy for long":  {status: 429, header: [2]string{"Retry-After", "5"}, problem: "429", requests: 1},
		"a web page":     {status: 200, body: "<html>", problem: "web page", requests: 1},
		"a part":         {status: 200, body: "\x0a\x05\x12\x01x\x08\x02", problem: "rejected 2", requests: 1},
		"a part in JSON": {status: 200, body: `{"partialSuccess":{"rejectedSpans":"2"}}`, protocol: "http/json", problem: "rejected 2", requests: 1},
		"all of it":      {status: 200, body: "\x0a\x00", requests: 1},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if requests.Add(1) == 1 {
					w.Header().Set(test.header[0], test.header[1])
					w.WriteHeader(test.status)
					_, _ = io.WriteString(w, test.body)
				}
			}))
			defer server.Close()

			err := exporterOf(t, map[string]string{otlp + "ENDPOINT": server.URL, otlp + "PROTOCOL": test.protocol}).Send(t.Context(), oneCall())

			assertProblem(t, err, test.problem)
			expect.Equal(t, "requests", requests.Load(), test.requests)
		})
	}
}

func assertProblem(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "swordfish")) {
		t.Errorf("got the error %v, want %q and no secret", err, want)
	}
}

func TestADeadCollectorsErrorHasNoPartOfItsAddressButTheHost(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	endpoint := "http://me:swordfish@" + server.Listener.Addr().String() + "/swordfish?key=swordfish"

	assertProblem(t, exporterOf(t, map[string]string{otlp + "ENDPOINT": endpoint}).Send(t.Context(), oneCall()), "refused")
}

func TestTracesForLaterGoSideBySide(t *testing.T) {
	const count = 3
	var arrived sync.WaitGroup
	var answered atomic.Int64
	arrived.Add(count)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived.Done()
		arrived.Wait()
		if r.Context().Err() == nil {
			answered.Add(1)
		}
	}))
	defer server.Close()
	exporter := exporterOf(t, map[string]string{otlp + "ENDPOINT": server.URL})

	for range count {
		exporter.SendLater(t.Context(), oneCall())
	}
	exporter.Await()

	expect.Equal(t, "traces answered in time", answered.Load(), int64(count))
}
