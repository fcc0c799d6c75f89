#!lua flags=allow-oom
-- Takes the urgent and the oldest ids out of the lanes and draws the version that their writes will carry.
-- ARGV: revision, token, the most ids to take, the most of them from the scan lane unless as many are live.
-- Returns the claim, or how long until an id is due.
if field('paused') == 1 then return '{}' end
local limit = tonumber(ARGV[3])

local function takeDue(set, count)
  local ids = call('ZRANGEBYSCORE', set, '-inf', exact(now), 'LIMIT', 0, count)
  each('ZREM', set, ids)
  return ids
end

-- Retries keep their `since` and so precede newer changes. While those wait, retries get at most half of a batch.
local retryLimit = sizeOf(live) == 0 and limit or limit > 1 and math.floor(limit / 2) or now % 2
local rested, queued = takeDue(resting, retryLimit), {}
for at, since in ipairs(each('ZMSCORE', claimed, rested)) do addPair(queued, since, rested[at]) end
each('ZADD', live, queued)
each('ZREM', claimed, rested)

local doubtful = takeDue(recheck, limit)
if #doubtful > 0 then
  local seq = draw('seq')
  enqueue(doubtful, 'a', seq, scan, seq)
end

local function take(lane, count)
  local ids, held = {}, {}
  if count == 0 then return ids end
  local head = call('ZPOPMIN', lane, count)
  for nth = 1, #head / 2 do
    local id = head[2 * nth - 1]
    ids[nth], held[2 * nth - 1], held[2 * nth] = id, head[2 * nth], id
  end
  each('ZADD', claimed, held)
  return ids
end

local function takeUrgent(count)
  local ids, held, inBatches = {}, {}, {}
  local named = count > 0 and call('ZRANGEBYSCORE', urgent, '(0', '(+inf', 'LIMIT', 0, count) or {}
  for at, since in ipairs(each('ZMSCORE', live, named)) do
    if since then
      ids[#ids + 1] = named[at]
      addPair(held, since, named[at])
    elseif call('ZSCORE', claimed, named[at]) then
      addPair(inBatches, 0, named[at])
    end
  end
  each('ZREM', urgent, named)
  each('ZADD', urgent, inBatches)
  each('ZREM', live, ids)
  each('ZADD', claimed, held)
  return ids
end

-- A reconcile is sure of a quarter of each batch, and the oldest changes of half of the rest, so that none starves.
local scanSize = sizeOf(scan)
local liveRoom = limit - math.min(scanSize, limit > 1 and math.ceil(limit / 4) or now % 2)
local ids = takeUrgent(math.ceil(liveRoom / 2))
local oldest = take(live, math.min(sizeOf(live), liveRoom - #ids))
if #ids == 0 then ids = oldest else for _, id in ipairs(oldest) do ids[#ids + 1] = id end end
local liveCount = #ids
local scanRoom = math.min(limit - liveCount, math.max(liveCount, tonumber(ARGV[4])))
local scanned, loads = take(scan, math.min(scanSize, scanRoom)), {}
for at, request in ipairs(each('HMGET', requests, scanned)) do
  ids[#ids + 1] = scanned[at]
  if string.sub(request, 1, 1) == 'l' then loads[#loads + 1] = #ids - 1 end
end

if #ids == 0 then
  local due = tonumber(call('ZRANGEBYSCORE', resting, '-inf', '(+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2])
  return cjson.encode({ dueInMs = due and math.ceil((due - now) / 1000) })
end
return cjson.encode({
  ids = ids, live = liveCount, loads = #loads > 0 and loads or nil, seq = draw('seq'), version = draw('version'),
  retried = #rested, index = call('HGET', meta, 'indexUuid') or nil,
})
