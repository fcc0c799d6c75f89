import { createRender } from '../../src/document/render.ts';
import { formatSetting, pipelineSetting, querySetting } from '../../src/document/settings.ts';

export const bytes = (content) => ({ kind: 'bytes', bytes: Buffer.from(content) });
export const hash = (fields) => ({
  kind: 'hash',
  fields: Object.entries(fields).flatMap((pair) => pair.map((part) => Buffer.from(part))),
});

export const present = (id, value) => ({ id, state: 'present', value: value.kind ? value : bytes(value) });

export function renderOf({ query, format, compression, preset, pipeline } = {}, userCode = undefined) {
  const settings = {
    query: querySetting.parse(query),
    format: formatSetting.parse(format),
    pipeline: pipelineSetting.parse(pipeline),
    compression,
    preset,
  };
  return createRender(settings, userCode);
}

/** The document's text, `delete: WHY` or `fail: REASON`. */
export function show({ action, source, why, reason }) {
  return action === 'index' ? source.toString() : `${action}: ${why ?? reason}`;
}

export async function rendered(value, settings, userCode) {
  const [outcome] = await renderOf(settings, userCode)([present('p:1', value)]);
  return show(outcome);
}
