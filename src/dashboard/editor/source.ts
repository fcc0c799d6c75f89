/** They say which entries are meant and how they are read, which is what discovery finds out. */
const ENTRY_KEYS = ['keys', 'exclude', 'hash', 'preset', 'format', 'compression', 'query'];

/** A field of something that was typed, and may be anything. */
const fieldOf = (value: unknown, name: string): unknown => Reflect.get(Object(value), name);

const listIn = (value: unknown, name: string): unknown[] => [fieldOf(value, name)].flat();

/** A preview sends texts and a key to them. */
const modelUrlsIn = (document: unknown) =>
  [document, ...listIn(document, 'outputs')]
    .flatMap((target) => listIn(target, 'pipeline'))
    .map((step) => fieldOf(fieldOf(step, 'embed'), 'url'));

/** The source of a river document as typed. Undefined if that is no JSON. */
export function sourceIn(text: string) {
  try {
    const document: unknown = JSON.parse(text.trim());
    const type = String(fieldOf(document, 'type'));
    const section: Record<string, unknown> = Object(fieldOf(document, type));
    const servers = [section.url ?? section.address, ...modelUrlsIn(document)].filter(
      (each) => each !== undefined,
    );
    return {
      type,
      connection: Object.fromEntries(Object.entries(section).filter(([key]) => !ENTRY_KEYS.includes(key))),
      /** Undefined for the sidecar's own Redis, if no model's endpoint is named either. */
      server: servers.length > 0 ? JSON.stringify(servers) : undefined,
    };
  } catch {
    // The sidecar says what is wrong with it, and connects to nothing.
    return undefined;
  }
}
