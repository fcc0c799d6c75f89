export const PACKAGE = '@huggingface/transformers';

export interface Setup {
  model: string;
  pooling: 'mean' | 'cls';
  directory: string | undefined;
}

/** The first reply answers the start, and each later one a list of texts. A non-finite number arrives as null. */
export type Reply = { vectors: unknown[][] } | { error: string };
