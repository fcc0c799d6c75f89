#!lua flags=no-writes
-- What the map knows of some ids: for each, its request, `since`, failure reason, failure time,
-- time of settlement (see watch.lua), the `since` of a withheld delete and the time of a recheck, or false.
-- ARGV: revision, the ids as JSON.
local found = {}
for at, id in ipairs(cjson.decode(ARGV[2])) do
  local request = call('HGET', requests, id)
  local since = request and (call('ZSCORE', live, id) or call('ZSCORE', claimed, id) or call('ZSCORE', scan, id))
  local settledAt, withheldSince = call('ZSCORE', settledLog, id), call('ZSCORE', withheld, id)
  local reason, failedAt = call('HGET', reasons, id), call('ZSCORE', failed, id)
  found[at] = { request, since, reason, failedAt, settledAt, withheldSince, call('ZSCORE', recheck, id) }
end
return cjson.encode(found)
