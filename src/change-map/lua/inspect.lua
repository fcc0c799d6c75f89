#!lua flags=no-writes
-- The map's state in one atomic look. Times and sequence numbers are microseconds, as text.
-- ARGV: revision, 'count' to include the ids of direct batches in `pending`.
local function oldest(initial, ...)
  local least = initial
  for _, set in ipairs({ ... }) do
    local since = tonumber(call('ZRANGEBYSCORE', set, '-inf', '(+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2])
    if since and (not least or since < least) then least = since end
  end
  return least and exact(least)
end

local queuedSince = tonumber(call('HGET', meta, 'queuedSince'))
local inDirectBatches = 0
if ARGV[2] == 'count' then
  for _, batch in ipairs(call('ZRANGEBYSCORE', direct, '-inf', '(+inf')) do
    inDirectBatches = inDirectBatches + #cjson.decode(string.match(batch, '%[.*'))
  end
end

-- Under an LRU or LFU policy, a structure that no script reads would be evicted before the user's entries.
for _, hash in ipairs({ reasons, documents, stamps }) do call('HLEN', hash) end
for _, set in ipairs({ recheck, stampAges }) do call('ZCARD', set) end

return cjson.encode({
  now = exact(now),
  meta = call('HGETALL', meta),
  pending = pendingCount() + inDirectBatches + field('queuedCount'),
  found = sizeOf(scan) + inDirectBatches,
  inFlight = sizeOf(claimed) - sizeOf(resting) + sizeOf(direct) > 0,
  listedFailures = sizeOf(failed),
  oldest = oldest(queuedSince, live, scan, claimed, direct),
  oldestLive = oldest(queuedSince, live, claimed),
  oldestWithheld = oldest(nil, withheld),
})
