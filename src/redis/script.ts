import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Cluster, Redis } from 'ioredis';

export type Argument = string | number | Buffer;

/** A Lua file. Its first line is the shebang with its flags; `prelude` files go in right after it. */
export class Script {
  private readonly source: string;
  private readonly sha: string;

  constructor(file: URL, ...prelude: URL[]) {
    const [shebang, ...body] = readFileSync(file, 'utf8').split('\n');
    const text = [shebang, ...prelude.map((part) => readFileSync(part, 'utf8')), ...body].join('\n');
    // Redis counts each script's text against maxmemory, so comment lines and indentation are removed.
    this.source = text.replace(/^ *(--.*)?/gm, '');
    this.sha = createHash('sha1').update(this.source).digest('hex');
  }

  /** With `callBuffer`, strings in the reply are Buffers. */
  async run<T>(
    client: Redis | Cluster,
    keys: readonly string[],
    args: readonly Argument[] = [],
    call: 'call' | 'callBuffer' = 'call',
  ): Promise<T> {
    try {
      return (await client[call]('evalsha', [this.sha, keys.length, ...keys, ...args])) as T;
    } catch (error) {
      if (!(error as Error).message.startsWith('NOSCRIPT')) throw error;
      return (await client[call]('eval', [this.source, keys.length, ...keys, ...args])) as T;
    }
  }
}
