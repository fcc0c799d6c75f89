#!lua flags=no-writes
-- Tells each key's type and size, so that reads can be bounded. Small strings come along at once. Lua copies
-- and hashes each byte, so from the first larger one on, strings are only measured.
-- KEYS: the keys. ARGV: the most fields of a hash worth sizing, whether keys of other types are likely (1 or 0),
-- whether to collect garbage, which Redis 8 counts towards maxmemory (1 or 0).
-- Returns, for each key, the length of a string that came along, minus that of one that did not, or
-- {type, bytes, fields}; then the strings that came along, joined.
local SMALL = 512
local call, try, LAST_BYTE = redis.call, redis.pcall, tostring(SMALL)
local mostFields, othersLikely = tonumber(ARGV[1]), ARGV[2] == '1'
if ARGV[3] == '1' then collectgarbage('step', 128) end

local function shapeOf(key, kind)
  if kind == 'string' then return { kind, call('STRLEN', key), 0 } end
  if kind ~= 'hash' and kind ~= 'ReJSON-RL' then return { kind, 0, 0 } end
  local fields = kind == 'hash' and call('HLEN', key) or 0
  local bytes = fields <= mostFields and try('MEMORY', 'USAGE', key, 'SAMPLES', 0)
  return { kind, type(bytes) == 'number' and bytes or 0, fields }
end

local reply, values, count, allSmall = {}, {}, 0, true
for at, key in ipairs(KEYS) do
  local kind = othersLikely and call('TYPE', key).ok
  local found = (not kind or kind == 'string') and (allSmall and try('GETRANGE', key, '0', LAST_BYTE) or try('STRLEN', key))
  -- A missing key reads as '' or 0, and an error as a table, whose length is 0 too.
  local length = found and (allSmall and #found or tonumber(found)) or 0
  if length == 0 then
    -- Errors are slow, and show in the server's statistics.
    othersLikely = othersLikely or type(found) == 'table'
    reply[at] = shapeOf(key, kind or call('TYPE', key).ok)
  elseif not allSmall then
    reply[at] = -length
  elseif length <= SMALL then
    count = count + 1
    values[count], reply[at] = found, length
  else
    allSmall, reply[at] = false, -call('STRLEN', key)
  end
end
reply[#KEYS + 1] = table.concat(values)
return reply
