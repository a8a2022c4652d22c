-- Answers the time up to which events were dropped for room, when a pod last
-- found its events lost if that was in the last day, and then a page of events.
-- KEYS: the events, their totals. ARGV: where to begin, as ZRANGEBYLEX takes it.
local fault = misfit(KEYS[1], 'zset') or misfit(KEYS[2], 'hash')
if fault then return fault end
local maxBytes, bytes = 1100000, 0
reply[2] = whole(count(redis.call('HGET', KEYS[2], 'droppedUntil'), now) or 0)
local lostAt = count(redis.call('HGET', KEYS[2], 'lostAt'), now) or 0
reply[3] = whole(now - lostAt < 24 * 3600 * 1000 and lostAt or 0)
for _, member in ipairs(redis.call('ZRANGEBYLEX', KEYS[1], ARGV[1], '+', 'LIMIT', 0, 500)) do
  if #member > maxBytes then return redis.error_reply(KEYS[1] .. ' has a member of over 1 MiB; delete that key, and the pods fill it again') end
  bytes = bytes + #member
  if bytes > maxBytes then break end
  reply[#reply + 1] = member
end
return reply
