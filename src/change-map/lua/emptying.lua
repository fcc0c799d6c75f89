#!lua flags=allow-oom
-- Records that the grid was emptied, or may have been, which ends every earlier request's right to delete, and
-- has the delete guard protect the documents written so far.
-- It also does so if the caller knows of a later emptying than the map, which was then lost or rolled back. That
-- protects nothing if the caller saw a reconcile count it without holding deletes.
-- ARGV: revision, whether there is a new one (1 or 0), the latest that the caller knows, whether it saw that one
-- counted (1 or 0). Returns the latest.
if ARGV[2] == '1' or field('emptiedAt') < tonumber(ARGV[3]) then
  local isCounted = ARGV[2] == '0' and ARGV[4] == '1' and field('held') == 0
  call('HSET', meta, 'emptiedAt', draw('seq'), 'protectedVersion', isCounted and UNPROTECTED or draw('version'))
end
return cjson.encode({ emptiedAt = exact(field('emptiedAt')) })
