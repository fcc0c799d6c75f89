#!lua flags=allow-oom
-- Marks ids that a caller waits for. They are claimed first, skip their rest, and have room beyond the map's cap.
-- If even that is used up, none is marked. `urgent` only orders the work, so any writer may ignore it.
-- The reply lists in `refused` the zero-based indexes of the ids that the memory budget has no room for.
-- ARGV: revision, the ids as JSON.
local EXTRA_ROOM = 50000
local ids = cjson.decode(ARGV[2])
if pendingCount() - sizeOf(scan) + #ids > field('cap') + EXTRA_ROOM then return '{"full":true}' end

local idLength, refusedIndexes = #ARGV[2] / #ids, nil
ids, refusedIndexes = selectAdmitted(ids, getPendingRoom('urgent', idLength))
if #refusedIndexes > 0 then recordBudgetExhausted() end
recordIdLength(#ids, idLength)

local seq, entries = draw('seq'), {}
enqueue(ids, 'f', seq, live, seq)
for _, id in ipairs(ids) do
  addPair(entries, seq, id)
  call('ZADD', resting, 'XX', 0, id)
end
each('ZADD', urgent, entries)
call('ZREMRANGEBYRANK', urgent, 0, -EXTRA_ROOM - 2)
return cjson.encode({ seq = seq, refused = #refusedIndexes > 0 and refusedIndexes or nil })
