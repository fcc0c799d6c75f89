#!lua flags=allow-oom
-- Writes one result on a Cluster, unless it is unchanged. Like publish.lua, it runs at maxmemory too.
-- KEYS: the result. ARGV: its value.
if redis.pcall('GET', KEYS[1]) ~= ARGV[1] then redis.call('SET', KEYS[1], ARGV[1]) end
