-- Adds events and answers 'done', or answers 'lost' if the store lacks the last one that this pod sent.
-- KEYS: the events, their totals. ARGV: that event's "TIME ID" or '', and each new "TIME ID JSON".
local events, totals, last = KEYS[1], KEYS[2], ARGV[1]
local function timeOf(member) return tonumber(string.sub(member, 1, 13)) or 0 end
local function holds(key) return redis.call('ZLEXCOUNT', events, '[' .. key .. ' ', '(' .. key .. '!') > 0 end

local fault = misfit(events, 'zset') or misfit(totals, 'hash')
if fault then return fault end
local stored = redis.call('HMGET', totals, 'bytes', 'droppedUntil', 'maxBytes')
local bytes, dropped, maxBytes = count(stored[1]) or 0, count(stored[2], now) or 0, count(stored[3]) or 256 * 1024 * 1024
if redis.call('EXISTS', events) == 0 then bytes, dropped = 0, 0 end
if last ~= '' and timeOf(last) > dropped and not holds(last) then
  redis.call('HSET', totals, 'lostAt', whole(now))
  return {reply[1], 'lost'}
end
reply[2] = 'done'
if #ARGV == 1 then return reply end

for i = 2, #ARGV do
  if timeOf(ARGV[i]) > dropped and not holds(string.match(ARGV[i], '^%d+ [^ ]+')) then
    redis.call('ZADD', events, 0, ARGV[i])
    bytes = bytes + #ARGV[i]
  end
end
-- The store serves others too, so one call removes only so many.
for _ = 1, 2000 do
  local oldest = redis.call('ZRANGE', events, 0, 0)[1]
  if not oldest then break end
  if timeOf(oldest) >= now - retention then
    if bytes <= maxBytes then break end
    dropped = math.max(dropped, math.min(timeOf(oldest), now))
  end
  redis.call('ZREMRANGEBYRANK', events, 0, 0)
  bytes = bytes - #oldest
end
redis.call('HSET', totals, 'bytes', whole(math.max(bytes, 0)), 'droppedUntil', whole(dropped))
redis.call('PEXPIRE', events, retention)
return reply
