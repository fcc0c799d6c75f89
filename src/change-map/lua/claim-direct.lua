#!lua flags=allow-oom
-- Claims ids that never entered the lanes, as one record, and draws their version. A load then costs Redis
-- one member a batch, and a successor can still redo the batch.
-- ARGV: revision, token, the ids as JSON, their number. Returns no claim if the memory budget has no room for all.
if field('paused') == 1 then return '{}' end
local count = tonumber(ARGV[4])
local idLength = #ARGV[3] / count
if count > getPendingRoom('scan', idLength) then return '{}' end
recordIdLength(count, idLength)
call('HINCRBY', meta, 'directIds', count)
local seq = draw('seq')
call('ZADD', direct, seq, seq .. ARGV[3])
return cjson.encode({ seq = seq, version = draw('version'), index = call('HGET', meta, 'indexUuid') or nil })
