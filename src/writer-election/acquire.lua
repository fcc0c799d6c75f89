#!lua flags=allow-oom
-- Takes a lease that is free, that this same process held under an earlier token, or whose holder's connection to
-- the state store has closed. That holder may be alive and trust its lease, so `overlapUntil` keeps when it ends.
-- KEYS: the lease. ARGV: node, process, token, milliseconds, take it if free (1 or 0), ask for it if held (1 or 0),
-- the caller's presence, a presence that is gone (either may be ''), whether Redis would evict a key with a TTL (1 or 0).
-- In that case the lease has no TTL, and ends at its field `expiresAt`, in milliseconds.
-- Returns 'free'; the holder's node, its report, the milliseconds left and its presence; or, if it is won, the
-- milliseconds for which an earlier holder may still act.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local expiresAt = tonumber(redis.call('HGET', KEYS[1], 'expiresAt'))
if expiresAt and expiresAt <= now then redis.call('DEL', KEYS[1]) end

local process, node, report, presence, overlapUntil =
  unpack(redis.call('HMGET', KEYS[1], 'process', 'node', 'report', 'presence', 'overlapUntil'))
local isAnothers, leftMs = process and process ~= ARGV[2], expiresAt and expiresAt - now or redis.call('PTTL', KEYS[1])
if isAnothers and (ARGV[8] == '' or presence ~= ARGV[8]) then
  if ARGV[6] == '1' then redis.call('HSET', KEYS[1], 'wanted', 1) end
  return { node, report or '{}', leftMs, presence or '' }
end
if process ~= ARGV[2] and ARGV[5] == '0' then return 'free' end

local overlapMs = math.max(0, math.min(leftMs, isAnothers and leftMs or (tonumber(overlapUntil) or 0) - now))
redis.call('DEL', KEYS[1])
redis.call('HSET', KEYS[1], 'node', ARGV[1], 'process', ARGV[2], 'token', ARGV[3], 'presence', ARGV[7])
redis.call('HSET', KEYS[1], 'overlapUntil', now + overlapMs)
if ARGV[9] == '1' then
  redis.call('HSET', KEYS[1], 'expiresAt', now + ARGV[4])
else
  redis.call('PEXPIRE', KEYS[1], ARGV[4])
end
return overlapMs
