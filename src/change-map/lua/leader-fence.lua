-- Refuses a leading listener whose token (the last argument) is older than one that this map has seen.
if tonumber(ARGV[#ARGV]) < field('leader') then return 'fenced' end
if tonumber(ARGV[#ARGV]) > field('leader') then clearQueued(true) end
call('HSET', meta, 'leader', ARGV[#ARGV])
