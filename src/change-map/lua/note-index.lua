#!lua flags=allow-oom
-- Records which index the map is written to. Another index, or another shard history, is a gap.
-- ARGV: revision, the index's UUID, how long to wait before rechecking an unanswered request, the digest of the
-- index's shard histories, and those of its auxiliary indices. The digests are empty if the server reports none.
local history, auxiliaryHistory = ARGV[4], ARGV[5]
local stored = call('HMGET', meta, 'indexUuid', 'shardHistory', 'auxiliaryHistory')
local isReplaced = stored[1] ~= ARGV[2]
local isHistoryChanged = history ~= '' and (stored[2] ~= history or stored[3] ~= auxiliaryHistory)
if isReplaced or isHistoryChanged then raiseGap('index') end
if isReplaced then call('HDEL', meta, 'truncatedFields') end
if isHistoryChanged then
  if stored[2] and stored[2] ~= history then call('HSET', meta, 'historyLossGap', call('HGET', meta, 'gap')) end
  call('HSET', meta, 'shardHistory', history, 'auxiliaryHistory', auxiliaryHistory)
end
call('HSET', meta, 'indexUuid', ARGV[2], 'recheckMs', ARGV[3])
return cjson.encode({ changed = isReplaced or isHistoryChanged })
