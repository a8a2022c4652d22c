package standin

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Accounts is OpenAI's sign-in service, as Codex uses it: device codes, token
// refresh and revocation.
type Accounts struct {
	mu      sync.Mutex
	verdict int    // the status that answers a poll for the latest code
	account string // who approved it
	expired bool
	counts  AccountCounts
}

// AccountCounts is what the sign-in service has been asked to do.
type AccountCounts struct{ Codes, Logins, Refreshes, Revocations int }

func newAccounts(mux *http.ServeMux) *Accounts {
	accounts := &Accounts{}
	for path, answer := range map[string]func() (int, Object){
		"/api/accounts/deviceauth/usercode": accounts.issueCode,
		"/api/accounts/deviceauth/token":    accounts.poll,
		"/oauth/token":                      accounts.logIn,
		"/oauth/refresh":                    accounts.refresh,
		"/oauth/revoke":                     accounts.revoke,
	} {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, _ *http.Request) {
			accounts.mu.Lock()
			defer accounts.mu.Unlock()
			status, body := answer()
			writeResponsesJSON(w, status, body)
		})
	}
	return accounts
}

// Approve plays the person who enters the latest code and signs in as account.
func (a *Accounts) Approve(account string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.verdict, a.account, a.expired = http.StatusOK, account, false
}

// Deny fails the login that waits on the latest code.
func (a *Accounts) Deny() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.verdict = http.StatusBadRequest
}

// Expire refuses every refresh token until the next Approve.
func (a *Accounts) Expire() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.expired = true
}

// Counts returns the requests so far.
func (a *Accounts) Counts() AccountCounts {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.counts
}

func (a *Accounts) issueCode() (int, Object) {
	a.counts.Codes++
	a.verdict = http.StatusForbidden // pending
	return http.StatusOK, Object{"device_auth_id": "device", "user_code": fmt.Sprintf("ABCD-%05d", a.counts.Codes), "interval": "1"}
}

func (a *Accounts) poll() (int, Object) {
	if a.verdict != http.StatusOK {
		return max(a.verdict, http.StatusBadRequest), Object{}
	}
	return http.StatusOK, Object{"authorization_code": "code", "code_challenge": "challenge", "code_verifier": "verifier"}
}

func (a *Accounts) logIn() (int, Object) {
	a.counts.Logins++
	token := ChatGPTToken(a.account)
	return http.StatusOK, Object{"id_token": token, "access_token": token, "refresh_token": "refresh-0"}
}

// refresh rotates the refresh token alone, which leaves the account as it is.
func (a *Accounts) refresh() (int, Object) {
	if a.expired {
		return http.StatusUnauthorized, Object{"error": Object{"code": "refresh_token_expired"}}
	}
	a.counts.Refreshes++
	return http.StatusOK, Object{"refresh_token": "refresh-" + strconv.Itoa(a.counts.Refreshes)}
}

func (a *Accounts) revoke() (int, Object) {
	a.counts.Revocations++
	return http.StatusOK, Object{}
}

// ChatGPTToken is the unsigned token that stands for an account's login.
func ChatGPTToken(account string) string {
	const year2100 = 4102444800
	encode := func(part Object) string {
		return base64.RawURLEncoding.EncodeToString([]byte(encode(part)))
	}
	claims := Object{
		"exp":                         year2100,
		"https://api.openai.com/auth": Object{"chatgpt_plan_type": "pro", "chatgpt_account_id": account, "chatgpt_user_id": "user-" + account},
	}
	return encode(Object{"alg": "none"}) + "." + encode(claims) + ".unsigned"
}

// CodexLogin is the auth.json of a Codex that is logged in as account.
func CodexLogin(account string) string {
	token := ChatGPTToken(account)
	return encode(Object{
		"auth_mode": "chatgpt", "last_refresh": time.Now().UTC().Format(time.RFC3339),
		"tokens": Object{"id_token": token, "access_token": token, "refresh_token": "refresh-0", "account_id": account},
	})
}

// CodexConfig is the config.toml that keeps a Codex on this API.
func (a *API) CodexConfig() string {
	return fmt.Sprintf(`openai_base_url = "%[1]s/v1"
chatgpt_base_url = "%[1]s/backend-api"
analytics.enabled = false
features.enable_request_compression = false
features.apps = false
features.plugins = false
`, a.URL)
}

// CodexEnviron holds the variables that send Codex's token requests to this API.
func (a *API) CodexEnviron() []string {
	return []string{
		"CODEX_REFRESH_TOKEN_URL_OVERRIDE=" + a.URL + "/oauth/refresh",
		"CODEX_REVOKE_TOKEN_URL_OVERRIDE=" + a.URL + "/oauth/revoke",
	}
}
