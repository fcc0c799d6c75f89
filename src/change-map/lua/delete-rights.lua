#!lua flags=no-writes
-- Returns one digit for each id: 3 if a reconcile authorized its delete, 2 if its change was announced (also before it
-- failed), 1 if it has another request, else 0. Also returns the highest version that the delete guard protects.
-- ARGV: revision, the ids as JSON.
local ids, emptiedAt, digits = cjson.decode(ARGV[2]), field('emptiedAt'), {}
local hasFailures = sizeOf(announced) > 0
for index, request in ipairs(each('HMGET', requests, ids)) do
  local isAnnounced = mayDelete(request, emptiedAt)
    or hasFailures and (tonumber(call('ZSCORE', announced, ids[index])) or 0) > emptiedAt
  digits[index] = isAllowed(request, emptiedAt) and '3' or isAnnounced and '2' or request and '1' or '0'
end
local protectedVersion = tonumber(call('HGET', meta, 'protectedVersion')) or field('epoch')
return cjson.encode({
  rights = table.concat(digits),
  protectedVersion = exact(protectedVersion),
})
