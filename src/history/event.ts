import type { RiverEvent } from '../replies/rivers.ts';

/** Something that an operator may want to know of later. Its message is a sentence without a full stop. */
export type NewEvent = Pick<RiverEvent, 'kind' | 'message' | 'index' | 'cause'>;
