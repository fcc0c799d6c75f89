#!lua flags=allow-oom
-- Adds to one shard of a set of counters, and lists the shard so that readers find it.
-- KEYS: the list of shards, the shard. ARGV: name, amount, name, amount...
redis.call('SADD', KEYS[1], KEYS[2])
for at = 1, #ARGV, 2 do
  redis.call('HINCRBYFLOAT', KEYS[2], ARGV[at], ARGV[at + 1])
end
