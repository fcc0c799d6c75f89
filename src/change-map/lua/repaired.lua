#!lua flags=allow-oom
-- Ends a reconcile: the gaps up to the one it began with are closed, and the withheld deletes that it counted
-- are sent or held. Failures beyond the list's cap were counted again during it, so the earlier count is taken off.
-- ARGV: revision, that gap's number, the deletes that it held, the unlisted failures when it began,
-- the `unrecheckedAt` that it settles, the seq up to which it counted withheld deletes, the routed copies that it left,
-- why it ran, whether the source is empty (1 or 0), whether the target holds deletes (1 or 0), `emptiedAt` when it
-- began, the leader's token.
call('HDEL', checkpoint, 'pass')
if tonumber(ARGV[2]) >= math.max(field('repaired'), field('epoch')) then
  local unlisted = math.max(0, field('unlisted') - tonumber(ARGV[4]))
  if ARGV[10] == '1' then
    if field('protectedVersion') == UNPROTECTED then call('HSET', meta, 'protectedVersion', draw('version')) end
  elseif field('emptiedAt') == tonumber(ARGV[11]) then
    call('HSET', meta, 'protectedVersion', UNPROTECTED)
  end
  if tonumber(ARGV[3]) == 0 or field('held') == 0 then
    local isFirstCount = field('countedRevision') > 0 and field('countedRevision') ~= field('revision')
    call('HSET', meta, 'heldByEdit', isFirstCount and 1 or 0)
  end
  call('HSET', meta, 'countedRevision', ARGV[1])
  call('HSET', meta, 'repaired', ARGV[2], 'held', ARGV[3], 'unlisted', unlisted, 'reconciledAt', exact(now))
  call('HSET', meta, 'routedCopies', ARGV[7], 'reconcileCause', ARGV[8], 'sourceIsEmpty', ARGV[9])
  if tonumber(ARGV[2]) >= field('released') then call('HDEL', meta, 'releasedDeletes') end
  call('ZREMRANGEBYSCORE', withheld, '-inf', ARGV[6])
  if field('unrecheckedAt') == tonumber(ARGV[5]) then call('HDEL', meta, 'unrecheckedAt') end
end
return '{}'
