#!lua flags=no-writes
-- The pushed documents of as many leading ids as fit a budget: text, '' for a delete, or false where nothing
-- is left to write. A delete that was already confirmed is told again, for a recheck.
-- ARGV: revision, the budget in bytes, the ids as JSON.
local found, left = {}, tonumber(ARGV[2])
for at, id in ipairs(cjson.decode(ARGV[3])) do
  local document = call('HGET', documents, id)
  if not document and string.sub(call('HGET', stamps, id) or '', 1, 1) == 'd' then document = '' end
  found[at] = document
  left = left - #(document or '')
  if left <= 0 then break end
end
return found
