#!lua flags=allow-oom
-- Returns the bus messages after a cursor as message, score, message..., and has senders keep appending.
-- KEYS: the log, a sorted set of messages by time in microseconds. The score of the member `polled` is the negated time
-- until which it has a reader. The key has no TTL, since a full Redis with a volatile-* policy would evict it.
-- ARGV: the score of the last message that the caller has read.
local READER_TIMEOUT_MS = 10000
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
redis.call('ZADD', KEYS[1], string.format('%.0f', -(now + READER_TIMEOUT_MS * 1000)), 'polled')
return redis.call('ZRANGEBYSCORE', KEYS[1], '(' .. ARGV[1], '+inf', 'WITHSCORES')
