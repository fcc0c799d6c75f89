#!lua flags=allow-oom
-- Records that a node is alive, forgets those that fell silent, and lists the rest as node, report, node...
-- KEYS: the times, the reports. ARGV: node, report, milliseconds of silence allowed.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('HSET', KEYS[2], ARGV[1], ARGV[2])
for _, node in ipairs(redis.call('HKEYS', KEYS[2])) do
  if math.abs(now - (tonumber(redis.call('ZSCORE', KEYS[1], node)) or 0)) > tonumber(ARGV[3]) then
    redis.call('ZREM', KEYS[1], node)
    redis.call('HDEL', KEYS[2], node)
  end
end
for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, ARGV[3]) end
return redis.call('HGETALL', KEYS[2])
