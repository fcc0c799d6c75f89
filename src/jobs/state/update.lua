#!lua flags=allow-oom
-- Sets fields of a record, if the job is at the given stage.
-- KEYS: the record. ARGV: the term, 'open' or 'unfinished', then fields and values. Returns 1 if it did.
local allowed = field('state') and not field('finishedAt') and (ARGV[2] ~= 'open' or isOpen())
if not (allowed and holdsTerm(ARGV[1])) then return 0 end
if #ARGV > 2 then redis.call('HSET', KEYS[1], unpack(ARGV, 3)) end
return 1
