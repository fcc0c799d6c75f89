#!lua flags=allow-oom
-- Changes the fields whose numbers are indexed as text, kept as a JSON object of field -> its cast as JSON text.
-- ARGV: revision, such an object, in which null removes a field.
local MOST_FIELDS = 20
local fields, count = cjson.decode(call('HGET', meta, 'numericTexts') or '{}'), 0
for _ in pairs(fields) do count = count + 1 end
for name, cast in pairs(cjson.decode(ARGV[2])) do
  if cast == cjson.null then
    fields[name] = nil
  elseif fields[name] or count < MOST_FIELDS then
    fields[name], count = cast, count + (fields[name] and 0 or 1)
  end
end
call('HSET', meta, 'numericTexts', cjson.encode(fields))
return '{}'
