#!lua flags=allow-oom
-- Writes or removes results, for the job's current master only. It runs at maxmemory too, since stopping
-- halfway would leave two runs mixed and the staging in place.
-- KEYS: the record, the manifest, then the results' keys unless this is a Cluster.
-- ARGV: the term, the job's id, then key, value, key, value... An empty value removes. Returns 1 if it did.
if not holdsTerm(ARGV[1]) then return 0 end
local ownsKeys = #KEYS > 2
for at = 3, #ARGV, 2 do
  local key, value = ARGV[at], ARGV[at + 1]
  if value == '' then
    redis.call('HDEL', KEYS[2], key)
    if ownsKeys then redis.call('UNLINK', key) end
  else
    redis.call('HSET', KEYS[2], key, ARGV[2])
    -- An unchanged result is left alone, so that a river over the results has nothing to do for it.
    if ownsKeys and redis.pcall('GET', key) ~= value then redis.call('SET', key, value) end
  end
end
return 1
