local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local retention = 35 * 24 * 3600 * 1000
local function whole(number) return string.format('%.0f', number) end
local reply = {whole(now)}
-- A count that is none, or is over most, is taken as absent.
local function count(text, most)
  local number = tonumber(string.match(text or '', '^%d+$') or '')
  return number and number <= (most or 2 ^ 53) and number or nil
end
-- The store's own error would not name the key.
local function misfit(key, kind)
  local found = redis.call('TYPE', key).ok
  return found ~= kind and found ~= 'none' and redis.error_reply(key .. ' is a ' .. found .. ', not a ' .. kind .. '; delete that key')
end
