#!lua flags=allow-oom
-- Makes the verdict the job's state and frees its output prefix. The request goes, since it may hold secrets.
-- KEYS: the record, the unfinished jobs, the finished jobs. ARGV: the id, the time, how many finished jobs to keep.
-- Returns the ids that are no longer kept.
redis.call('HDEL', KEYS[2], ARGV[1])
local verdict = field('verdict')
if not verdict or field('finishedAt') then return {} end
redis.call('HSET', KEYS[1], 'state', verdict, 'finishedAt', ARGV[2])
redis.call('HDEL', KEYS[1], 'request', 'term', 'problem', 'problemSince')
redis.call('LPUSH', KEYS[3], ARGV[1])
local dropped = redis.call('LRANGE', KEYS[3], ARGV[3], -1)
redis.call('LTRIM', KEYS[3], 0, ARGV[3] - 1)
return dropped
