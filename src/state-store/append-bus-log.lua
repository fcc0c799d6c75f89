#!lua flags=allow-oom
-- Appends a bus message for the sidecars that poll. If none has polled lately, it removes the log.
-- KEYS: the log (see read-bus-log.lua). ARGV: the message.
local MAX_MESSAGE_COUNT = 100
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
if -(tonumber(redis.call('ZSCORE', KEYS[1], 'polled')) or 0) < now then return redis.call('DEL', KEYS[1]) end

local latest = tonumber(redis.call('ZRANGE', KEYS[1], -1, -1, 'WITHSCORES')[2])
redis.call('ZADD', KEYS[1], string.format('%.0f', math.max(now, latest + 1)), ARGV[1])
redis.call('ZREMRANGEBYRANK', KEYS[1], 1, -MAX_MESSAGE_COUNT - 1)
