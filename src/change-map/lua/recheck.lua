#!lua flags=allow-oom
-- For a writer that could not end its claim, perhaps because the map that knew of it is gone:
-- the ids that it sent are read again now, and once more later.
-- ARGV: revision, the ids as JSON.
local ids, seq = cjson.decode(ARGV[2]), draw('seq')
enqueue(ids, 'a', seq, scan, seq)
recheckLater(ids)
return '{}'
