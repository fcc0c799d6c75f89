#!lua flags=allow-oom
-- Draws a seq later than every mark so far, and lets the earlier ones skip their rest: someone waits for them.
-- ARGV: revision.
local seq, entries = draw('seq'), {}
call('HSET', meta, 'barrier', seq)
for _, id in ipairs(call('ZRANGEBYSCORE', resting, '-inf', '(+inf')) do addPair(entries, 0, id) end
each('ZADD', resting, entries)
return cjson.encode({ seq = seq })
