-- Refuses a caller whose token (ARGV[2]) is not that of the lease, or who has not recovered this very map.
if call('HGET', lease, 'token') ~= ARGV[2] or call('HGET', meta, 'writer') ~= ARGV[2] then
  return 'fenced'
end
