#!lua flags=allow-oom
-- Ends a claim. A request leaves the map only if it is settled and was not marked again since the claim.
-- ARGV: revision, token, JSON of { seq, done, failed: [[id, reason, may pass by itself]], withheld, retry,
-- unanswered, restMs, retryMs, indexVersion, failureCap }.
local WITHHELD_CAP, FIRST_RETRY_MS, LONGEST_RETRY_MS = 10000, 1000, 30000
local result = cjson.decode(ARGV[3])
local claimSeq = tonumber(result.seq)
local holdsDocuments = call('HLEN', documents) > 1

local function dropDocument(id)
  call('HINCRBY', meta, 'bytes', exact(0 - call('HSTRLEN', documents, id)))
  call('HDEL', documents, id)
end

local function rest(ids, ms)
  local due, entries = exact(now + ms * 1000), {}
  for _, id in ipairs(ids) do addPair(entries, due, id) end
  each('ZADD', resting, entries)
end

if sizeOf(failed) > 0 then
  each('ZREM', failed, result.done)
  each('HDEL', reasons, result.done)
  each('ZREM', announced, result.done)
end

local settled, unlistable = result.done, {}
for _, failure in ipairs(result.failed) do
  local id, reason, mayPass = unpack(failure)
  local failedAt = tonumber(call('ZSCORE', failed, id))
  local failureCount = sizeOf(failed)
  local exceedsBudget = failureCount >= getCapacity('failures', 3, #reason + call('HSTRLEN', documents, id))
  if failedAt or (failureCount < result.failureCap and not exceedsBudget) then
    settled[#settled + 1] = id
    call('ZADD', failed, exact(now / 1000), id)
    call('HSET', reasons, id, reason)
    if mayPass then
      local waitMs = math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS + 2 * (failedAt and now / 1000 - failedAt or 0))
      call('ZADD', recheck, 'GT', exact(now + waitMs * 1000), id)
      local request = call('HGET', requests, id)
      if mayDelete(request, 0) then call('ZADD', announced, string.sub(request, 2), id) end
    end
  elseif mayPass and (holdsDocuments or not exceedsBudget) then
    unlistable[#unlistable + 1] = id
  else
    settled[#settled + 1] = id
    call('HINCRBY', meta, 'unlisted', 1)
    if exceedsBudget then recordBudgetExhausted() end
    -- If it stayed pending, such ids would fill the budget and block all others. A later reconcile retries it.
    if mayPass then call('HSET', meta, 'unrecheckedAt', exact(now)) end
  end
end
if #unlistable > 0 then call('HSET', meta, 'unlistableUntil', exact(now + 2 * LONGEST_RETRY_MS * 1000)) end
rest(unlistable, LONGEST_RETRY_MS)

if sizeOf(withheld) > 0 then each('ZREM', withheld, settled) end

-- Such an id waits in `withheld`, where `_flush` sees it and a reconcile is owed to it, or else becomes a gap.
-- If it was marked again it also goes to the back, or a hot one would hold up the very reconcile that it waits for.
local function withhold(ids)
  if #ids == 0 then return end
  if sizeOf(withheld) + #ids > math.min(WITHHELD_CAP, getCapacity('withheld', 1)) then
    raiseGap('withheld')
  else
    local earlier, entries = each('ZMSCORE', withheld, ids), {}
    for at, since in ipairs(each('ZMSCORE', claimed, ids)) do addPair(entries, earlier[at] or since, ids[at]) end
    each('ZADD', withheld, entries)
  end
  local unchanged = {}
  for at, request in ipairs(each('HMGET', requests, ids)) do
    table.insert(tonumber(string.sub(request, 2)) < claimSeq and unchanged or settled, ids[at])
  end
  each('HDEL', requests, unchanged)
  each('ZREM', claimed, unchanged)
end
withhold(result.withheld)

local function logSettled(ids)
  local watchedUntil = field('watchedUntil')
  if watchedUntil == 0 then return end
  if watchedUntil < now then
    call('HDEL', meta, 'watchedUntil')
    return call('ZREMRANGEBYSCORE', settledLog, '-inf', '(+inf')
  end
  local at, entries = exact(now), {}
  for _, id in ipairs(ids) do addPair(entries, at, id) end
  each('ZADD', settledLog, entries)
  local lastRemovedRank = -math.min(50000, getCapacity('settledLog', 1)) - 2
  local removedAt = tonumber(call('ZRANGE', settledLog, lastRemovedRank, lastRemovedRank, 'WITHSCORES')[2])
  if removedAt and removedAt > field('unloggedAt') then call('HSET', meta, 'unloggedAt', exact(removedAt)) end
  call('ZREMRANGEBYRANK', settledLog, 0, lastRemovedRank)
end

local finished, finishedCount, changed, requeued, seqs = {}, 0, {}, {}, {}
for at, request in ipairs(each('HMGET', requests, settled)) do
  local id = settled[at]
  -- Ids that were marked together have the same request.
  if not seqs[request] then seqs[request] = tonumber(string.sub(request, 2)) end
  if seqs[request] < claimSeq then
    finishedCount = finishedCount + 1
    finished[finishedCount] = id
    -- A pushed document that failed is kept for a retry, as no grid has another copy.
    if holdsDocuments and not call('ZSCORE', failed, id) then dropDocument(id) end
  else
    changed[#changed + 1] = id
    addPair(requeued, result.seq, id)
  end
end
each('HDEL', requests, finished)
each('ZREM', claimed, finished)
logSettled(finished)
each('ZADD', claimed, requeued)
rest(changed, claimSeq < field('barrier') and 0 or result.restMs)
if sizeOf(urgent) > 0 then
  each('ZREM', urgent, finished)
  for _, id in ipairs(changed) do
    if call('ZSCORE', urgent, id) then
      call('ZADD', urgent, result.seq, id)
      call('ZADD', resting, 0, id)
    end
  end
end
rest(result.retry, result.retryMs)
recheckLater(result.unanswered)
-- This map did not allocate such a version, so the document may be older than the last source clear.
if tonumber(result.indexVersion) > field('version') then
  call('HSET', meta, 'version', result.indexVersion)
  if field('protectedVersion') ~= UNPROTECTED then call('HSET', meta, 'protectedVersion', result.indexVersion) end
end
return '{}'
