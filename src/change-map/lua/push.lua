#!lua flags=allow-oom
-- Stores pushed requests with their documents: all or none at the caps, and as many leading ones as the memory
-- budget has room for, which the reply counts in `storedCount`. One older than the newest seen for its id is
-- dropped; of two with the same timestamp the later to arrive at the river wins, whichever gets here first.
-- ARGV: revision, the cap in bytes, how long and how many timestamps are remembered, the time of arrival in
-- microseconds, then for each request its id, its timestamp ('' for that time) and its document ('' for a delete).
local FIRST, arrival = 6, tonumber(ARGV[5])
local count, size = (#ARGV - FIRST + 1) / 3, 0
for at = FIRST, #ARGV, 3 do size = size + #ARGV[at + 2] end
if pendingCount() + count > field('cap') or field('bytes') + size > tonumber(ARGV[2]) then
  return '{"full":true}'
end

-- The documents of failures stay in the map. A map without pending requests takes one of any size.
local freeBytes = budget * (SHARES.urgent + SHARES.failures) - field('bytes')
  - (pendingCount() + sizeOf(failed)) * estimateIdBytes(3)
local storedCount, idBytes = 0, 0
for index = FIRST, #ARGV, 3 do
  freeBytes = freeBytes - estimateIdBytes(3, #ARGV[index]) - #ARGV[index + 2]
  if freeBytes < 0 and (storedCount > 0 or pendingCount() > 0) then break end
  storedCount, idBytes = storedCount + 1, idBytes + #ARGV[index]
end
if storedCount < count then recordBudgetExhausted() end
recordIdLength(storedCount, idBytes / math.max(1, storedCount))

local maxStampCount = math.min(tonumber(ARGV[4]), getCapacity('stamps', 2))
local expired = call('ZCOUNT', stampAges, '-inf', exact(now - ARGV[3] * 1000))
local excess = math.min(2 * count + 100, math.max(expired, sizeOf(stampAges) - maxStampCount))
if excess > 0 then
  each('HDEL', stamps, call('ZRANGE', stampAges, 0, excess - 1))
  call('ZREMRANGEBYRANK', stampAges, 0, excess - 1)
end

local seq, growth, superseded, coalesced = draw('seq'), 0, 0, 0
for at = FIRST, FIRST + 3 * storedCount - 1, 3 do
  local id, document = ARGV[at], ARGV[at + 2]
  local timestamp = tonumber(ARGV[at + 1]) or math.floor(arrival / 1000)
  local stamp = call('HGET', stamps, id)
  local newest = stamp and tonumber(string.sub(stamp, 2)) or -1
  if newest > timestamp or (newest == timestamp and tonumber(call('ZSCORE', stampAges, id)) > arrival) then
    superseded = superseded + 1
  else
    local op = document == '' and 'd' or 'a'
    growth = growth + #document - call('HSTRLEN', documents, id)
    call('HSET', documents, id, document)
    call('HSET', stamps, id, op .. exact(timestamp))
    call('ZADD', stampAges, ARGV[5], id)
    coalesced = coalesced + 1 - enqueue({ id }, op, seq, live, seq)
  end
end
call('HINCRBY', meta, 'bytes', exact(growth))
return cjson.encode({ storedCount = storedCount, superseded = superseded, coalesced = coalesced })
