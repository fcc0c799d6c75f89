#!lua flags=allow-oom
-- Extends a lease and stores its holder's report, which so lives exactly as long as the lease.
-- KEYS: the lease. ARGV: token, milliseconds, report, whether Redis would evict a key with a TTL (1 or 0; see
-- acquire.lua). Returns 'held', 'wanted' (by another node) or 'lost'.
local token, wanted, expiresAt = unpack(redis.call('HMGET', KEYS[1], 'token', 'wanted', 'expiresAt'))
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
if token ~= ARGV[1] or (expiresAt and tonumber(expiresAt) <= now) then return 'lost' end
redis.call('HSET', KEYS[1], 'report', ARGV[3])
if expiresAt and ARGV[4] == '1' then
  redis.call('HSET', KEYS[1], 'expiresAt', now + ARGV[2])
else
  if expiresAt then redis.call('HDEL', KEYS[1], 'expiresAt') end
  redis.call('PEXPIRE', KEYS[1], ARGV[2])
end
return wanted and 'wanted' or 'held'
