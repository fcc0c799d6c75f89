#!lua flags=allow-oom
-- Moves one staged batch of amounts into a shard. Taking and adding are one step, so a batch counts once.
-- KEYS: the list of shards, the shard, a list of keys that each hold JSON [name, amount, name, amount...].
-- Returns 0 if the list is empty.
local batch = redis.call('LINDEX', KEYS[3], 0)
if not batch then return 0 end
local json = redis.call('GETDEL', batch)
if not json then return redis.error_reply('ERR staged counters were evicted; set maxmemory-policy to noeviction') end
local amounts = cjson.decode(json)
redis.call('LPOP', KEYS[3])
redis.call('SADD', KEYS[1], KEYS[2])
for at = 1, #amounts, 2 do
  redis.call('HINCRBYFLOAT', KEYS[2], amounts[at], amounts[at + 1])
end
return 1
