import { z } from 'zod';
import { secretSetting } from '../../support/secrets.ts';
import { duration, wholeNumber } from '../../support/settings.ts';
import { exactPath, templateSetting } from '../path-settings.ts';

/** A token has at least one byte, so this is within the 300,000 tokens that OpenAI takes in one request. */
export const MAX_TEXT_BYTES = 256 * 1024;

const A_MODEL = 'must be the name of a model, of at most 200 characters';
const HUB_NAME = /^\w[\w.-]*(?:\/\w[\w.-]*)?$/;
const A_URL = 'must be an http or https URL, such as "https://api.openai.com/v1/embeddings"';
const FOR_ENDPOINTS = ['apiKey', 'dimensions', 'batchSize', 'concurrency', 'timeout'] as const;

const url = z
  .string(A_URL)
  .trim()
  .max(2000, A_URL)
  .refine((text) => /^https?:\/\//i.test(text) && URL.canParse(text), A_URL)
  .refine(
    (text) => !/^[^/]*\/\/[^/?#]*@/.test(text),
    'must have no user or password: give the key as apiKey',
  );

export const embedSetting = z
  .strictObject({
    text: templateSetting('${title}').regex(/\$\{/, 'must name a field, as "${title}" does'),
    into: exactPath,
    model: z.string(A_MODEL).trim().min(1, A_MODEL).max(200, A_MODEL),
    maxCharacters: wholeNumber(1, MAX_TEXT_BYTES).optional(),
    url: url.optional(),
    apiKey: secretSetting.optional(),
    dimensions: wholeNumber(1, 16_000).optional(),
    batchSize: wholeNumber(1, 256).optional(),
    concurrency: wholeNumber(1, 16).optional(),
    timeout: duration('100ms', '10m').optional(),
    pooling: z.enum(['mean', 'cls']).optional(),
  })
  .superRefine((step, context) => {
    const refuse = (key: string, message: string) =>
      context.addIssue({ code: 'custom', path: [key], message });
    if (step.url !== undefined)
      return void (step.pooling && refuse('pooling', 'is for a local model, so leave out "url"'));
    for (const key of FOR_ENDPOINTS)
      if (step[key] !== undefined) refuse(key, 'is for an endpoint, so give its "url"');
    if (!HUB_NAME.test(step.model))
      refuse(
        'model',
        'must be a name on Hugging Face, such as "Xenova/all-MiniLM-L6-v2", unless "url" is given',
      );
  });

export type EmbedStep = z.output<typeof embedSetting>;

/** Vectors can be compared, and reused, only if this is the same. An endpoint may move. */
export const modelIdentity = ({ model, dimensions, pooling = 'mean' }: EmbedStep) =>
  JSON.stringify([model, dimensions, pooling]);
