#!lua flags=no-writes,allow-stale
-- Lists the commands that the user may not run on a key, without running any.
-- KEYS: a key under the namespace. ARGV: command, number of arguments, command, number of arguments...
local denied = {}
for at = 1, #ARGV, 2 do
  local call = { ARGV[at] }
  for _ = 1, tonumber(ARGV[at + 1]) do table.insert(call, KEYS[1]) end
  local known, allowed = pcall(redis.acl_check_cmd, unpack(call))
  if not (known and allowed) then table.insert(denied, ARGV[at]) end
end
return denied
