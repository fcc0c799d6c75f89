#!lua flags=allow-oom
-- Records change requests, coalesced by id. New ids beyond the memory budget are refused, and the caller offers them
-- again. At the map's cap, live changes are dropped and become a gap, and a reconcile's marks are all refused.
-- A caller that has missed an emptying of the grid gives no right to delete.
-- ARGV: revision, lane, the scan lane's cap, a JSON object of op letter -> ids, the latest emptying that it knows,
-- whether to refuse all new ids (1 or 0), the seq at which these ids were first refused or 0.
-- `refused` in the reply is an object of op letter -> zero-based indexes of the ids.
local lane = ARGV[2] == 'live' and live or scan
local laneCap, coalesceOnly, queuedSince = tonumber(ARGV[3]), ARGV[6] == '1', ARGV[7] ~= '0' and ARGV[7]
if lane == scan and (sizeOf(scan) >= laneCap or pendingCount() >= field('cap') + laneCap) then
  return '{"full":true}'
end

local seq, coalesced, full, refused = draw('seq'), 0, false, nil
local isOutdated = tonumber(ARGV[5]) < field('emptiedAt')
local idsByOp, idCount = cjson.decode(ARGV[4]), 0
for _, ids in pairs(idsByOp) do idCount = idCount + #ids end
local idLength = #ARGV[4] / math.max(1, idCount)

for op, ids in pairs(idsByOp) do
  if #ids > 0 then
    local budgetRoom = coalesceOnly and 0 or getPendingRoom(ARGV[2], idLength)
    local capRoom = lane == live and field('cap') - (pendingCount() - sizeOf(scan)) or math.huge
    local admitted, refusedIndexes = selectAdmitted(ids, math.min(budgetRoom, capRoom))
    if #refusedIndexes > 0 then
      -- A `_flush` may be waiting for queued ids, so the cap never drops those.
      if capRoom < budgetRoom and not queuedSince then
        full = true
      else
        refused = refused or {}
        refused[op] = refusedIndexes
        recordBudgetExhausted()
      end
    end
    recordIdLength(#admitted, idLength)
    local newCount = enqueue(admitted, isOutdated and string.lower(op) or op, seq, lane, queuedSince or seq)
    coalesced = coalesced + #admitted - newCount
    -- An id that became pending after its refusal has a later `since`.
    if queuedSince and newCount < #admitted then
      for _, id in ipairs(admitted) do
        for _, set in ipairs({ live, claimed }) do call('ZADD', set, 'XX', 'LT', queuedSince, id) end
      end
    end
  end
end
if lane == live then call('HDEL', meta, 'sourceIsEmpty') end
if full then raiseGap('overflow') end
return cjson.encode({
  seq = seq, coalesced = coalesced, full = full, refused = refused, outdated = isOutdated, waiting = sizeOf(lane),
})
