#!lua flags=allow-oom
-- Makes the map whole and brings it to the river's revision. A new map and a new revision are both gaps.
-- ARGV: revision, the time of the river's last update, paused (1 or 0), cap.
local FORMAT, DEFAULT_RECHECK_MS = 1, 80000
if field('format') > FORMAT then return redis.error_reply('ERR the change map is of a newer grid-river') end
local revision = tonumber(ARGV[1])
local pausedOtherwise = field('updated') > tonumber(ARGV[2]) and field('paused') ~= tonumber(ARGV[3])
if field('revision') > revision or pausedOtherwise then return 'ahead' end

-- A stored map of format 1 may have no `withheld`, the last structure. That is added below, and loses no request.
if call('EXISTS', unpack(KEYS, 1, STRUCTURES - 1)) < STRUCTURES - 1 then
  local seq, version = draw('seq'), draw('version')
  call('UNLINK', settledLog, announced, checkpoint, urgent, unpack(KEYS, 1, STRUCTURES))
  call('HSET', meta, 'format', FORMAT, 'epoch', seq, 'seq', seq, 'version', version, 'recheckMs', DEFAULT_RECHECK_MS)
  for _, hash in ipairs({ requests, reasons, documents, stamps }) do call('HSET', hash, SENTINEL, '') end
  for _, set in ipairs({ live, scan, claimed, resting, direct, recheck, failed, stampAges, withheld }) do
    call('ZADD', set, '+inf', SENTINEL)
  end
  raiseGap('state')
  call('HSET', meta, 'unrecheckedAt', seq)
elseif field('revision') < revision then
  raiseGap('revision')
  call('HSET', meta, 'awaitsListener', 1)
  call('HDEL', meta, 'truncatedFields')
end
if call('ZADD', withheld, '+inf', SENTINEL) == 1 then raiseGap('state') end
-- The map is whole without these, but a Cluster refuses scripts that name a missing key while their slot moves.
for _, set in ipairs({ settledLog, announced, urgent }) do call('ZADD', set, '+inf', SENTINEL) end
call('HSET', checkpoint, SENTINEL, '')
call('HSET', meta, 'revision', ARGV[1], 'cap', ARGV[4])
if tonumber(ARGV[2]) > field('updated') then call('HSET', meta, 'updated', ARGV[2], 'paused', ARGV[3]) end
return '{}'
