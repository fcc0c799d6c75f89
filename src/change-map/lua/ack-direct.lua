#!lua flags=allow-oom
-- Ends a direct claim. Whatever did not simply succeed enters the map: only there is an id in one batch
-- at a time, which the failure list depends on.
-- ARGV: revision, token, JSON of { seq, count, retry, unanswered }.
local result = cjson.decode(ARGV[3])
if call('ZREMRANGEBYSCORE', direct, result.seq, result.seq) > 0 then call('HINCRBY', meta, 'directIds', 0 - result.count) end
if #result.retry > 0 then enqueue(result.retry, 'a', draw('seq'), scan, result.seq) end
recheckLater(result.unanswered)
return '{}'
