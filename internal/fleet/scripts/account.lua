-- Changes an account's fields, and answers 'done' or 'conflict', and then each field and value.
-- KEYS: the account, the index. ARGV: the account's name, a mode, and a field, stamp and text for each change.
--   newer: a change counts if its stamp is the later one
--   swap:  all count, as of now, unless a field has changed since its stamp
--   force: all count, as of now
local account, index, name, mode = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
local maxFields, maxBytes, maxAccounts, maxAhead = 128, 2048, 10000, 60000

local function stampOf(field)
  if redis.call('HSTRLEN', account, field) > maxBytes then return 0 end
  local stamp = tonumber(string.match(redis.call('HGET', account, field) or '', '^(%d+) ')) or 0
  return stamp <= now + maxAhead and stamp or 0
end

local function dropOldest()
  local oldest, least
  for _, field in ipairs(redis.call('HKEYS', account)) do
    local stamp = stampOf(field)
    if not least or stamp < least then oldest, least = field, stamp end
  end
  redis.call('HDEL', account, oldest)
end

local fault = misfit(account, 'hash') or #ARGV > 2 and misfit(index, 'zset')
if fault then return fault end
if redis.call('HLEN', account) > maxFields then
  return redis.error_reply(account .. ' has over ' .. maxFields .. ' fields; delete that key')
end
reply[2] = 'done'
for i = 3, #ARGV, 3 do
  if mode == 'swap' and stampOf(ARGV[i]) > tonumber(ARGV[i + 1]) then reply[2] = 'conflict' end
end
if reply[2] == 'done' and #ARGV > 2 then
  for i = 3, #ARGV, 3 do
    local old, stamp = stampOf(ARGV[i]), tonumber(ARGV[i + 1])
    if mode ~= 'newer' then stamp = math.max(now, old + 1, stamp + 1) end
    if stamp > old then redis.call('HSET', account, ARGV[i], whole(stamp) .. ' ' .. ARGV[i + 2]) end
    if old == 0 and redis.call('HLEN', account) > maxFields then dropOldest() end
  end
  redis.call('PEXPIRE', account, retention)
  if redis.call('ZADD', index, whole(now), name) == 1 then
    redis.call('ZREMRANGEBYSCORE', index, 0, whole(now - retention))
    redis.call('ZREMRANGEBYRANK', index, 0, -maxAccounts - 1)
  end
  redis.call('PEXPIRE', index, retention)
end
local all = redis.call('HGETALL', account)
for i = 1, #all, 2 do
  reply[#reply + 1] = string.sub(all[i], 1, maxBytes)
  reply[#reply + 1] = #all[i + 1] <= maxBytes and all[i + 1] or ''
end
return reply
