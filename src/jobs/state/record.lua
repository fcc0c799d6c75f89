-- Prelude of the scripts whose first key is a job's record.
local function field(name)
  return redis.call('HGET', KEYS[1], name)
end

-- A job is open until it has a verdict. Only an open job takes items, staging and commits.
local function isOpen()
  return field('state') and not field('verdict')
end

-- A term is a master's token. An empty one stands for a caller that need not be the master.
local function holdsTerm(term)
  return term == '' or field('term') == term
end
