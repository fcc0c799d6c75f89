#!lua flags=allow-oom
-- Records that ids wait in the leading listener's memory for room in this map. inspect.lua counts them as pending,
-- so that whoever waits for the map to settle also waits for them. If the record is of another queue, or a later
-- leader finds it (see leader-fence.lua), those ids are lost and become a gap.
-- ARGV: revision, the queue's id, the number of ids, the seq at which the oldest was refused, the leader's token.
local isSameQueue = call('HGET', meta, 'queueId') == ARGV[2]
clearQueued(not isSameQueue)
if ARGV[3] ~= '0' then
  call('HSET', meta, 'queueId', ARGV[2], 'queuedCount', ARGV[3], 'queuedSince', ARGV[4])
  call('HSET', meta, 'unloggedAt', exact(now))
  recordBudgetExhausted()
end
return '{}'
