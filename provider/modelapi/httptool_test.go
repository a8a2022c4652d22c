package modelapi

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/standin"
)

func httpToolbox(t testing.TB, url string, endpoints ...provider.Endpoint) *toolbox {
	t.Helper()
	tools, err := httpTools([]provider.HTTPTool{{URL: url, Endpoints: endpoints}})
	if err != nil {
		t.Fatal(err)
	}
	return newToolbox(tools)
}

func TestToolNamesAreValidAndDistinct(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 70)
	box := httpToolbox(t, "http://shop.test", []provider.Endpoint{
		{Method: "GET", Path: "/a/b"}, {Path: "a_b"}, {Method: "post", Path: "/v1.2/{id}?x=1"}, {Path: "/" + long}, {Path: "/" + long + "y"},
	}...)
	want := []string{"get_a_b", "get_a_b_2", "post_v1_2__id_", "get_" + long[:60], "get_" + long[:58] + "_2"}
	if diff := cmp.Diff(want, box.names()); diff != "" {
		t.Error(diff)
	}
}

func TestInputReachesOnlyTheQueryAndTheBody(t *testing.T) {
	t.Parallel()
	service := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, strings.TrimSpace(fmt.Sprint(r.Method, " ", r.RequestURI, " ", string(body))))
	})
	box := httpToolbox(t, service+"/api/", provider.Endpoint{Method: "GET", Path: "/items?tenant=a"}, provider.Endpoint{Method: "PATCH", Path: "/items"})
	for _, test := range [][3]string{
		{"get_items", ``, `"GET /api/items?tenant=a"`},
		{"get_items", `{"query":"?q=green tea;x","body":""}`, `"GET /api/items?tenant=a&q=green+tea%3Bx"`},
		{"patch_items", `{"query":"/../admin#x"}`, `"PATCH /api/items?%2F..%2Fadmin%23x="`},
		{"patch_items", `{"query":"a=1\r\nHost: b"}`, `"PATCH /api/items?a=1%0D%0AHost%3A+b"`},
		{"patch_items", `{"body":"[1]"}`, `"PATCH /api/items [1]"`},
		{"patch_items", `{"body":[2],"query":null}`, `"PATCH /api/items [2]"`},

		{"get_items", `{"query":"Tenant=b"}`, `is fixed, so the tool was not called`},
		{"get_items", `{"query":"a=%zz"}`, `not a query string`},
		{"get_items", `{"query":{"a":1}}`, `query must be a string`},
		{"get_items", `{"id":7}`, `is no argument of this tool`},
		{"patch_items", `{"body":"{oops"}`, `body is not valid JSON`},
		{"patch_items", `{"body":`, `not a JSON object`},
		{"patch_items", `[]`, `not a JSON object`},
		{"patch_items", `{"body":"` + strings.Repeat("1", maxToolInput) + `"}`, `over 1 MiB`},
	} {
		result := box.call(t.Context(), toolCall{name: test[0], input: test[1]})
		mustContain(t, result.content, test[2])
		if reached := strings.HasPrefix(test[2], `"`); result.failed == reached {
			t.Errorf("%.40s: failed is %t", test[1], result.failed)
		}
	}
}

func TestAnswersAreBoundedAndStayAtHome(t *testing.T) {
	t.Parallel()
	elsewhere := neverCalled(t)
	service := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api/go":
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		case "/api/loop":
			http.Redirect(w, r, r.URL.Path, http.StatusFound)
		case "/api/big":
			fmt.Fprint(w, strings.Repeat("é", maxToolOutput))
		case "/api/gone":
			http.Error(w, `{"why":"sold"}`, http.StatusGone)
		default:
			t.Errorf("a redirect reached %s", r.URL)
		}
	})
	box := httpToolbox(t, service+"/api", provider.Endpoint{Path: "/go"})
	for to, want := range map[string]string{
		"/api/gone":                       `{"status":410,"error":{"why":"sold"}}`,
		"/api/big":                        `é","truncated":true}`,
		"/api/loop":                       "more than 5 times",
		elsewhere + "/api/a":              "outside its configured address",
		"/api-admin":                      "outside its configured address",
		service + "/api/%252e%252e/admin": "outside its configured address",
	} {
		result := box.call(t.Context(), toolCall{name: "get_go", input: fmt.Sprintf(`{"query":"to=%s"}`, to)})
		mustContain(t, result.content, want)
		if len(result.content) > maxToolOutput+100 {
			t.Errorf("%s: %d bytes", to, len(result.content))
		}
	}
}

func TestASilentToolTimesOut(t *testing.T) {
	t.Parallel()
	box := httpToolbox(t, serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), provider.Endpoint{Path: "/a"})
	box.timeout = 20 * time.Millisecond
	mustContain(t, box.call(t.Context(), toolCall{name: "get_a"}).content, `{"status":500,"error":"the tool gave no answer within 20ms`)
}

func TestBrokenArgumentsDoNotPoisonTheConversation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, vllmSide, use("get_a", `{"query":`), standin.Reply("Sorry."))
	f.request.Agent.Tools = []provider.HTTPTool{{URL: neverCalled(t), Endpoints: []provider.Endpoint{{Path: "/a"}}}}
	f.run("")
	mustContain(t, f.toolResults()[0], "not a JSON object")
}
