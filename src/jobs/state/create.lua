#!lua
-- Registers a job, unless an unfinished one writes under a prefix that overlaps its own.
-- KEYS: the record, the unfinished jobs. ARGV: the id, the output prefix or '', then the record's fields and values.
-- Returns the id of the job that is in the way, if any.
local prefix = ARGV[2]
local unfinished = redis.call('HGETALL', KEYS[2])
for at = 1, #unfinished, 2 do
  local other = unfinished[at + 1]
  local shared = math.min(#prefix, #other)
  if shared > 0 and prefix:sub(1, shared) == other:sub(1, shared) then return unfinished[at] end
end
redis.call('HSET', KEYS[2], ARGV[1], prefix)
redis.call('HSET', KEYS[1], unpack(ARGV, 3))
