#!lua flags=allow-oom
-- Starts a writer's term: whatever earlier writers claimed is queued again, and rechecked later,
-- since their requests may still be on the way.
-- ARGV: revision, token.
if call('HGET', lease, 'token') ~= ARGV[2] then return 'fenced' end
call('HSET', meta, 'writer', ARGV[2])

local held = call('ZRANGEBYSCORE', claimed, '-inf', '(+inf', 'WITHSCORES')
local queued, inFlight = {}, {}
for at = 1, #held, 2 do
  addPair(queued, held[at + 1], held[at])
  if not call('ZSCORE', resting, held[at]) then inFlight[#inFlight + 1] = held[at] end
end
each('ZADD', live, queued)
recheckLater(inFlight)

local batches = call('ZRANGEBYSCORE', direct, '-inf', '(+inf', 'WITHSCORES')
for at = 1, #batches, 2 do
  local ids = cjson.decode(string.match(batches[at], '%[.*'))
  enqueue(ids, 'a', draw('seq'), scan, batches[at + 1])
  recheckLater(ids)
end
for _, set in ipairs({ claimed, resting, direct }) do call('ZREMRANGEBYSCORE', set, '-inf', '(+inf') end
call('HDEL', meta, 'directIds')
return '{}'
