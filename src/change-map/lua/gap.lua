#!lua flags=allow-oom
-- Records that changes may have been missed. A reconcile is owed until one that began later has ended.
-- ARGV: revision, cause, whether to release the deletes that are held now (1 or 0). Returns how many it released.
local cause, releasedCount = ARGV[2], ARGV[3] == '1' and field('held') or 0
-- The first listener of a revision takes over from the previous revision's, and stores `takeover` last.
if field('awaitsListener') == 1 and (cause == 'takeover' or cause == 'reconnect') then
  if cause == 'takeover' then call('HDEL', meta, 'awaitsListener') end
  cause = 'revision'
end
raiseGap(cause)
if releasedCount > 0 then
  call('HSET', meta, 'released', call('HGET', meta, 'gap'), 'releasedDeletes', releasedCount)
end
return cjson.encode({ releasedCount = releasedCount })
