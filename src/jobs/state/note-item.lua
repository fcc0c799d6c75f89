#!lua flags=allow-oom
-- Sets the status of an item that is still pending.
-- KEYS: the record, the pending items, the items' statuses. ARGV: the item, its state, the worker, an error or ''.
-- Returns the item's descriptor, or nil if there is nothing to do for it any more.
local descriptor = isOpen() and redis.call('HGET', KEYS[2], ARGV[1])
if not descriptor then return false end
local status = cjson.decode(redis.call('HGET', KEYS[3], ARGV[1]) or '{"attempts":0}')
status.state, status.worker = ARGV[2], ARGV[3]
if ARGV[2] == 'active' then status.attempts = status.attempts + 1 end
if ARGV[4] ~= '' then status.error = ARGV[4] end
redis.call('HSET', KEYS[3], ARGV[1], cjson.encode(status))
return descriptor
