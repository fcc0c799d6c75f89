#!lua
-- Makes a work item of those members that no earlier item of the phase has.
-- KEYS: the record, the members seen, the pending items, the items' statuses. ARGV: the term, the phase, members.
-- Returns the item's number (0 if every member was seen) and how many members the phase has;
-- nil if the caller is no longer the master; -1 if the members seen were evicted.
if not (isOpen() and holdsTerm(ARGV[1])) then return false end
local phase = ARGV[2]
if redis.call('SCARD', KEYS[2]) ~= tonumber(field(phase .. ':members') or 0) then return { -1, 0 } end

local members = {}
for at = 3, #ARGV do
  if redis.call('SADD', KEYS[2], ARGV[at]) == 1 then members[#members + 1] = ARGV[at] end
end
local total = redis.call('HINCRBY', KEYS[1], phase .. ':members', #members)
redis.call('HDEL', KEYS[1], 'problem', 'problemSince')
if #members == 0 then return { 0, total } end

local item = redis.call('HINCRBY', KEYS[1], 'items', 1)
redis.call('HINCRBY', KEYS[1], phase .. ':items', 1)
redis.call('HSET', KEYS[3], item, cjson.encode({ phase = phase, members = members }))
redis.call('HSET', KEYS[4], item, cjson.encode({ phase = phase, size = #members, state = 'waiting', attempts = 0 }))
return { item, total }
