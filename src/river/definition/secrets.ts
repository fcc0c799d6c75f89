import { isDeepStrictEqual } from 'node:util';
import { parseJson, stringifyJson } from '../../document/json.ts';
import { Refusal } from '../../support/refusal.ts';

import { HIDDEN, hideInSection, isObject, type Json } from './hiding.ts';

export { hideSecrets } from './hiding.ts';

/** What decides where a secret is sent, and who may be at the other end. */
const ENDPOINT_KEYS = ['url', 'address', 'tls', 'username', 'clusterName', 'saslMechanism'];

function holdsPlaceholder(value: unknown): boolean {
  if (isObject(value)) return Object.values(value).some(holdsPlaceholder);
  return typeof value === 'string' && /(^|[:/=])\*\*\*([@&]|$)/.test(value);
}

/**
 * Lets a document that was read back be sent again. The endpoint must be the same as before,
 * or an edit could have the secret sent to any server.
 */
export const restoreSecrets = (document: unknown, stored: unknown): unknown =>
  restoreInSteps(restoreInSource(document, stored), stored);

const targetsIn = (document: unknown) =>
  isObject(document) ? [document, ...[document.outputs].flat()].filter(isObject) : [];

/** Each `embed` step's settings, by their place. */
function embedsIn(document: unknown): [place: string, settings: Json][] {
  return targetsIn(document).flatMap(({ pipeline }, target) =>
    [pipeline].flat().flatMap((step, at): [string, Json][] => {
      const place = `${target > 0 ? `outputs[${target - 1}].` : ''}pipeline[${at}].embed`;
      return isObject(step) && isObject(step.embed) ? [[place, step.embed]] : [];
    }),
  );
}

function restoreInSteps(document: unknown, stored: unknown): unknown {
  const hiddenIn = (settings: Json) => ['url', 'apiKey'].filter((key) => holdsPlaceholder(settings[key]));
  if (embedsIn(document).every(([, settings]) => hiddenIn(settings).length === 0)) return document;
  const restored = parseJson(stringifyJson(document));
  for (const [place, settings] of embedsIn(restored)) {
    const hidden = hiddenIn(settings);
    if (hidden.length === 0) continue;
    const atUrl = embedsIn(stored).filter(([, old]) =>
      [old.url, (hideInSection(old) as Json).url].includes(settings.url),
    );
    const secretsOf = ([, old]: [string, Json]) => JSON.stringify([old.url, old.apiKey]);
    // Steps may have moved. Of several with different secrets, only the one in the same place is sure.
    const [, old] =
      (new Set(atUrl.map(secretsOf)).size === 1 ? atUrl[0] : atUrl.find(([each]) => each === place)) ?? [];
    if (!old || hidden.some((key) => old[key] === undefined))
      throw unrestorable(`${place}.${hidden[0]}`, 'the url stays');
    for (const key of hidden) settings[key] = old[key];
  }
  return restored;
}

const unrestorable = (place: string, whatStays: string) =>
  new Refusal(
    400,
    'invalid_river',
    `${place} holds the placeholder ${HIDDEN}, which stands for a stored secret only while ${whatStays} the same. Give the secret itself.`,
  );

function restoreInSource(document: unknown, stored: unknown): unknown {
  const type = isObject(document) ? String(document.type) : '';
  const section = isObject(document) ? document[type] : undefined;
  if (!isObject(section)) return document;
  const hidden = ['url', 'password', 'tls'].filter((key) => holdsPlaceholder(section[key]));
  if (hidden.length === 0) return document;
  const before = isObject(stored) && stored.type === type && isObject(stored[type]) ? stored[type] : {};
  const shown = hideInSection(before) as Json;
  const unchanged = (key: string) =>
    isDeepStrictEqual(section[key], shown[key]) || isDeepStrictEqual(section[key], before[key]);
  if (![...ENDPOINT_KEYS, ...hidden].every(unchanged))
    throw unrestorable(`${type}.${hidden[0]}`, 'the address, user and TLS settings stay');
  return {
    ...(document as Json),
    [type]: { ...section, ...Object.fromEntries(hidden.map((key) => [key, before[key]])) },
  };
}
