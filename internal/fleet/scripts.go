package fleet

import (
	"embed"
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

func script(name string, keys int) func() *redis.Script {
	return sync.OnceValue(func() *redis.Script {
		head, _ := scriptFiles.ReadFile("scripts/clock.lua") // they are compiled in
		body, _ := scriptFiles.ReadFile("scripts/" + name + ".lua")
		return redis.NewScript(keys, string(head)+string(body))
	})
}
