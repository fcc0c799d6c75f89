#!lua flags=allow-oom
-- Accepts one attempt at an item. Only the first gets through, so an item that runs twice counts once.
-- KEYS: the record, the pending items, the items' statuses, the phase's outputs, the batches of amounts to count.
-- ARGV: the item, the worker, the output, JSON {statistic: amount}, then the keys of its batches of amounts.
-- Returns 1 if this attempt is the one that counts.
if not isOpen() or redis.call('HDEL', KEYS[2], ARGV[1]) == 0 then return 0 end
local status = cjson.decode(redis.call('HGET', KEYS[3], ARGV[1]) or '{"attempts":1}')
status.state, status.worker = 'completed', ARGV[2]
redis.call('HSET', KEYS[3], ARGV[1], cjson.encode(status))
redis.call('HSET', KEYS[4], ARGV[1], ARGV[3])
redis.call('HINCRBY', KEYS[1], 'done', 1)
redis.call('HDEL', KEYS[1], 'problem', 'problemSince')
for name, amount in pairs(cjson.decode(ARGV[4])) do
  redis.call('HINCRBY', KEYS[1], name, amount)
end
for at = 5, #ARGV do
  redis.call('RPUSH', KEYS[5], ARGV[at])
end
return 1
