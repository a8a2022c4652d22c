-- Answers the names of the accounts. KEYS: the index.
local fault = misfit(KEYS[1], 'zset')
if fault then return fault end
for _, name in ipairs(redis.call('ZRANGE', KEYS[1], -10000, -1)) do reply[#reply + 1] = string.sub(name, 1, 1024) end
return reply
