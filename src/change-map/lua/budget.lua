-- Shared by every script but open.lua: the map's memory budget, which map-scripts.ts appends to ARGV, in bytes.
-- Sizes are estimated from counts and the mean id length, so that the accounting adds no work for each id.
local budget = tonumber(table.remove(ARGV))

-- Redis 8 counts Lua's heap in used_memory, and Lua lets garbage grow as large as its live data. On a full cache that
-- would evict entries, so with a small budget each script runs a part of a collection.
if budget <= 512 * 1024 then collectgarbage('step', 128) end

-- Each structure has a share of the budget, so that none can stop the pending ids from draining. The first three are
-- limits of the same sum, that of all pending ids: a reconcile, and then a `_flush`, has room when the live lane has none.
local SHARES = {
  live = 6 / 16, scan = 7 / 16, urgent = 8 / 16, scanLane = 3 / 16,
  failures = 3 / 16, recheck = 1 / 16,
  -- A river with a grid uses the first two, and a push river the third.
  withheld = 2 / 16, settledLog = 2 / 16, stamps = 4 / 16,
}
-- What Redis allocates for a member of a sorted set or a field of a hash, without the id.
local MEMBER_BYTES = 90

-- Returns the bytes of one id that is in `structureCount` structures. `idLength` defaults to the mean.
local function estimateIdBytes(structureCount, idLength)
  return structureCount * (MEMBER_BYTES + (idLength or field('idLength')))
end

-- Returns how many ids fit in the share `name`, at least 1. `extraBytes` is what each has beside its members.
local function getCapacity(name, structureCount, extraBytes)
  return math.max(1, math.floor(budget * SHARES[name] / (estimateIdBytes(structureCount) + (extraBytes or 0))))
end

-- Returns how many more pending ids of `idLength` bytes fit below the limit `name`. An empty map has room for one.
-- The ids of a direct claim count in full, since they enter the scan lane if their batch fails.
local function getPendingRoom(name, idLength)
  local directCount, storedIdBytes = field('directIds'), estimateIdBytes(2)
  local count = pendingCount() + directCount
  local freeBytes = budget * SHARES[name] - count * storedIdBytes
  if name == 'scan' then
    freeBytes = math.min(freeBytes, budget * SHARES.scanLane - (sizeOf(scan) + directCount) * storedIdBytes)
  end
  return math.max(count == 0 and 1 or 0, math.floor(freeBytes / estimateIdBytes(2, idLength)))
end

-- Updates the mean id length. Call it before `count` ids of `idLength` bytes become pending.
local function recordIdLength(count, idLength)
  if count == 0 then return end
  local storedCount, storedLength = pendingCount() + field('directIds'), field('idLength')
  if storedLength == 0 then storedLength = idLength end
  call('HSET', meta, 'idLength', (storedLength * storedCount + idLength * count) / (storedCount + count))
end

-- Records for status that the budget has refused something.
local function recordBudgetExhausted()
  call('HSET', meta, 'budgetExhaustedAt', exact(now), 'budgetBytes', exact(budget))
end

-- Selects the ids that are already pending, and the first `room` others.
-- Returns those ids, the zero-based indexes of the remaining ids, and the room that is left.
local function selectAdmitted(ids, room)
  if #ids <= room then return ids, {}, room - #ids end
  local admitted, refusedIndexes = {}, {}
  for index, request in ipairs(each('HMGET', requests, ids)) do
    if request or room > 0 then
      admitted[#admitted + 1] = ids[index]
      if not request then room = room - 1 end
    else
      refusedIndexes[#refusedIndexes + 1] = index - 1
    end
  end
  return admitted, refusedIndexes, room
end

-- Ends the record of the ids that wait in a listener's memory (see record-queued.lua). If `areLost`, they become a
-- gap, which is disruptive because a running `_flush` may be waiting for them.
local function clearQueued(areLost)
  if call('HDEL', meta, 'queueId', 'queuedSince', 'queuedCount') == 0 or not areLost then return end
  raiseGap('overflow')
  call('HSET', meta, 'disruptiveGap', call('HGET', meta, 'gap'))
end

-- A request that got no answer may land after its delete's tombstone is gone, so its ids are read once more then.
-- Where the ids are too many, or were lost with a map, `unrecheckedAt` has a reconcile check the whole index then.
local function recheckLater(ids)
  if #ids == 0 then return end
  local count = sizeOf(recheck)
  if count >= field('cap') or count + #ids > getCapacity('recheck', 1) then
    return call('HSET', meta, 'unrecheckedAt', exact(now))
  end
  local due, entries = exact(now + field('recheckMs') * 1000), {}
  for _, id in ipairs(ids) do addPair(entries, due, id) end
  each('ZADD', recheck, entries)
end
