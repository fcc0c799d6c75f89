#!lua flags=no-writes
-- The failure list's newest entries, as [id, reason, time].
-- ARGV: revision, how many.
local page = call('ZREVRANGEBYSCORE', failed, '(+inf', '-inf', 'WITHSCORES', 'LIMIT', 0, ARGV[2])
local failures = {}
for at = 1, #page, 2 do
  failures[#failures + 1] = { page[at], call('HGET', reasons, page[at]), page[at + 1] }
end
return #failures > 0 and cjson.encode(failures) or '[]'
