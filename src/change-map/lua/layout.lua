-- Shared by every script: one partition's keys, in the order that map-scripts.ts passes them.
-- A pending id has a request, and is in exactly one of `live`, `scan` and `claimed`. Those are sorted by `since`,
-- the seq of the id's oldest unconfirmed mark. A request is an op letter followed by the seq of the latest mark:
-- `a` read the entry again, `l` the same for an id that the index lacks, `f` the same for a `_flush`, `d` a removal.
-- A capital `A`, `F` or `D` also has the right to delete the document (see mayDelete). So has `R`, a delete that a
-- reconcile allowed, which also holds where the entry exists and lacks a required key.
local meta = KEYS[1]        -- hash: revision, pause, counters, gaps, the index's UUID, the writer, the brake's state
local requests = KEYS[2]    -- hash: pending id -> request
local live = KEYS[3]        -- the lane of changes, and of ids that come back from `claimed`
local scan = KEYS[4]        -- the lane of a reconcile's marks, rechecks, and ids from direct batches to redo
local claimed = KEYS[5]     -- ids that are in a batch or in `resting`
local resting = KEYS[6]     -- sorted by due time: claimed ids that wait to go back to `live`
local direct = KEYS[7]      -- sorted by seq: batches in flight that bypass the lanes, each as seq .. JSON of its ids
local recheck = KEYS[8]     -- sorted by due time: ids of unanswered requests, and failures to retry
local failed = KEYS[9]      -- sorted by time: ids that cannot be indexed
local reasons = KEYS[10]    -- hash: failed id -> reason
local documents = KEYS[11]  -- hash, push rivers: id -> document, or '' for a delete
local stamps = KEYS[12]     -- hash, push rivers: id -> op letter .. newest timestamp
local stampAges = KEYS[13]  -- sorted by the time at which a stamp's request arrived
local withheld = KEYS[14]   -- sorted by `since`: ids whose deletes wait for a reconcile to count them
local settledLog = KEYS[15] -- sorted by time: ids whose requests left the map while a verify watched
local announced = KEYS[16]  -- sorted by seq: failed ids whose requests had the right to delete, for their retries
local checkpoint = KEYS[17] -- hash, a target's first map: how far the running reconcile has come
local urgent = KEYS[18]     -- sorted by seq: pending ids that a `_flush` names; 0 while an earlier claim has them
local lease = KEYS[19]      -- hash: the writer's lease, which src/writer-election keeps
-- The map counts as lost unless this many of the keys above, from the first on, exist (see guard.lua and open.lua).
local STRUCTURES = 14

-- Every key but `meta` and `lease` holds this member, which is not UTF-8 and so no id. Without it, Redis would
-- remove an empty structure, and an evicted one could not be told from a drained one.
local SENTINEL = '\255'
-- The `protectedVersion` of a map whose last source clear a reconcile has counted without holding deletes.
local UNPROTECTED = -1
local call = redis.call
local clock = call('TIME')
local now = clock[1] * 1000000 + clock[2]

-- Lua's own conversion keeps 14 digits, and microseconds have 16.
local function exact(number)
  return string.format('%.0f', number)
end

local function field(name)
  return tonumber(call('HGET', meta, name)) or 0
end

-- Follows the clock, so that no number is used twice even if Redis loses its data.
local function draw(counter)
  local value = exact(math.max(field(counter) + 1, now))
  call('HSET', meta, counter, value)
  return value
end

-- A `_flush` under way starts over for a disruptive gap. The gap that a `_flush` raises itself (`flush`), an overflow
-- and a changed hash concern only later changes. After some gaps a reconcile's checkpoint is of no use.
local VOIDS_CHECKPOINT = { emptied = true, topology = true, state = true, revision = true, index = true }
local function raiseGap(cause)
  local gap = draw('seq')
  call('HSET', meta, 'gap', gap, 'gapCause', cause)
  if cause ~= 'flush' and cause ~= 'overflow' and cause ~= 'hash' then call('HSET', meta, 'disruptiveGap', gap) end
  if VOIDS_CHECKPOINT[cause] then call('HSET', meta, 'voidingGap', gap) end
end

-- `unpack` takes fewer than 8,000 values. The step is even, so pairs stay together.
local function each(command, key, values)
  if #values <= 4000 then
    return #values > 0 and call(command, key, unpack(values)) or {}
  end
  local replies = {}
  for first = 1, #values, 4000 do
    local reply = call(command, key, unpack(values, first, math.min(first + 3999, #values)))
    if type(reply) == 'table' then
      for at = 1, #reply do replies[first + at - 1] = reply[at] end
    end
  end
  return replies
end

local function addPair(list, first, second)
  local length = #list
  list[length + 1], list[length + 2] = first, second
end

local function sizeOf(sortedSet)
  return call('ZCARD', sortedSet) - 1
end

local function pendingCount()
  return call('HLEN', requests) - 1
end

-- A capital op letter says that the feed announced the change, or that a reconcile allowed the delete.
-- That lapses when the grid is emptied.
local function mayDelete(request, emptiedAt)
  return request and string.byte(request) < string.byte('a') and tonumber(string.sub(request, 2)) > emptiedAt
end

local function isAllowed(request, emptiedAt)
  return mayDelete(request, emptiedAt) and string.sub(request, 1, 1) == 'R'
end

-- Records a request for each id. One that is already pending keeps its `since` and its right to delete, and
-- gets the new seq. Returns how many were new.
local function enqueue(ids, op, seq, lane, since)
  local previous = each('HMGET', requests, ids)
  local updates, arrivals, repeats = {}, {}, {}
  local request = op .. seq
  -- A load must not hide that the index may hold the id.
  local repeated = op == 'l' and 'a' .. seq or request
  local capital, emptiedAt = string.upper(repeated), field('emptiedAt')
  -- Each pending id passes here, so the loop counts for itself, and judges each distinct request once.
  local new, renewals = 0, {}
  for at = 1, #ids do
    local id, old = ids[at], previous[at]
    if old then
      repeats[at - new] = id
      if not renewals[old] then
        renewals[old] = isAllowed(old, emptiedAt) and 'R' .. seq or mayDelete(old, emptiedAt) and capital or repeated
      end
    else
      new = new + 1
      arrivals[2 * new - 1], arrivals[2 * new] = since, id
    end
    updates[2 * at - 1], updates[2 * at] = id, old and renewals[old] or request
  end
  if lane == live and #repeats > 0 and sizeOf(scan) > 0 then
    local promoted = {}
    for at, waitingSince in ipairs(each('ZMSCORE', scan, repeats)) do
      if waitingSince then
        addPair(arrivals, waitingSince, repeats[at])
        promoted[#promoted + 1] = repeats[at]
      end
    end
    each('ZREM', scan, promoted)
  end
  each('HSET', requests, updates)
  each('ZADD', lane, arrivals)
  return new
end
