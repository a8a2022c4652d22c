package fleet

import (
	"embed"
	"errors"
	"strings"
	"sync"

	"github.com/gomodule/redigo/redis"
)

//go:embed scripts
var scriptFiles embed.FS

// The store runs each script whole, with no other command in between.
var (
	accountScript  = script("account", 2)
	accountsScript = script("accounts", 1)
	addScript      = script("add", 2)
	pageScript     = script("page", 2)
)

const (
	accountKey  = prefix + "account:"
	accountsKey = prefix + "accounts"
	eventsKey   = prefix + "events"
	totalsKey   = prefix + "totals"
)

// isOfOneKey says that a script refused what a key holds, so that other keys may still serve.
func isOfOneKey(err error) bool {
	refusal, isReply := errors.AsType[redis.Error](err)
	return isReply && strings.Contains(string(refusal), "; delete that key")
}

func script(name string, keys int) func() *redis.Script {
	return sync.OnceValue(func() *redis.Script {
		head, _ := scriptFiles.ReadFile("scripts/prelude.lua") // they are compiled in
		body, _ := scriptFiles.ReadFile("scripts/" + name + ".lua")
		return redis.NewScript(keys, string(head)+string(body))
	})
}
