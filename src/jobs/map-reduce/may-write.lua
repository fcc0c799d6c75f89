#!lua flags=no-writes
-- Whether this Redis user may publish under a prefix. KEYS: any key of the jobs. ARGV: a result's key.
local key = ARGV[1]
return redis.acl_check_cmd('SET', key, '') and redis.acl_check_cmd('GET', key) and redis.acl_check_cmd('UNLINK', key)
