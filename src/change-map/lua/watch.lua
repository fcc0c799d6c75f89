#!lua flags=allow-oom
-- Has acks note in `settledLog` which requests leave the map, for a while. Returns the present time.
-- ARGV: revision.
local WATCH_MS = 30000
call('HSET', meta, 'watchedUntil', exact(now + WATCH_MS * 1000))
return cjson.encode({ now = exact(now) })
