import { randomBytes } from 'node:crypto';

/** A name that no other test uses, valid as an index, a river, a namespace or a key prefix. */
export const uniqueName = (prefix = 'test') => `${prefix}-${randomBytes(5).toString('hex')}`;
