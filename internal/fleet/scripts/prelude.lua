local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local retention = 35 * 24 * 3600 * 1000
local function whole(number) return string.format('%.0f', number) end
local reply = {whole(now)}
