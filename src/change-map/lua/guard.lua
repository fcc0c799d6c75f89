-- Refuses a caller of another revision (ARGV[1]), and a map that has lost any of its structures.
if field('revision') ~= tonumber(ARGV[1]) or call('EXISTS', unpack(KEYS, 1, STRUCTURES)) < STRUCTURES then
  return 'unopened'
end
