import type { EmbedStep } from './embed/settings.ts';
import type { Step } from './settings.ts';
import type { CastType } from './steps/cast.ts';

/** The type that a cast gave each path, under the name that the path has in the finished document. */
export function castFields(pipeline: Step[]): Map<string, CastType> {
  let fields = new Map<string, CastType>();
  for (const { cast = {}, rename = {}, set = {}, lookup, embed } of pipeline) {
    fields = new Map([...fields].map(([path, type]) => [renamed(path, rename), type]));
    for (const path of [...Object.keys(set), ...Object.keys(cast)]) fields.delete(path);
    for (const step of [lookup, embed]) if (step) fields.delete(step.into);
    for (const [path, type] of Object.entries(cast)) fields.set(path, type);
  }
  return fields;
}

/** The same for the step that gave each path its vector. */
export function vectorFields(pipeline: Step[]): Map<string, EmbedStep> {
  let fields = new Map<string, EmbedStep>();
  for (const { rename = {}, embed } of pipeline) {
    fields = new Map([...fields].map(([path, step]) => [renamed(path, rename), step]));
    if (embed) fields.set(embed.into, embed);
  }
  return fields;
}

function renamed(path: string, names: Record<string, string>): string {
  const from = Object.keys(names).find((name) => path === name || path.startsWith(`${name}.`));
  return from === undefined ? path : names[from] + path.slice(from.length);
}
