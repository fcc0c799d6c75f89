import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileQuery } from '../../src/document/query/compile.ts';
import { COHERENCE_VERSION } from '../servers/coherence.js';
import { compileJava, JVM_FLAGS } from '../servers/java.js';
import { mavenFile } from '../servers/maven.js';
import { run } from '../servers/process.js';
import { requireProgram } from '../servers/programs.js';

/**
 * Evaluates each batch of `{conditions, products}` with Coherence's own QueryHelper, all in one JVM. Returns an array for
 * each batch, with a string for each condition: a 1, 0 or E per product, or `refused`.
 */
export async function coherenceVerdicts(batches) {
  const jar = await mavenFile(`com.oracle.coherence.ce:coherence:${COHERENCE_VERSION}`);
  const classes = await compileJava(fileURLToPath(new URL('cohql', import.meta.url)), jar);
  using directory = mkdtempDisposableSync(join(tmpdir(), 'cohql-'));
  const row = ({ key, name, stock, price, sku, active, tags, maker }) =>
    [key, name, stock, price, sku, active, tags, maker?.city ?? null].map(String).join('\t');
  const batchFiles = batches.map(({ conditions, products }, index) => {
    const files = ['entries', 'conditions', 'verdicts'].map((name) =>
      join(directory.path, `${name}-${index}`),
    );
    writeFileSync(files[0], products.map(row).join('\n'));
    writeFileSync(files[1], conditions.join('\n'));
    return files;
  });
  await run(requireProgram('java'), [
    ...JVM_FLAGS,
    '-cp',
    classes + delimiter + jar,
    'Verdicts',
    ...batchFiles.flat(),
  ]);
  return batchFiles.map((files) => readFileSync(files[2], 'utf8').trimEnd().split(/\r?\n/));
}

export function riverVerdicts(condition, products) {
  const { matches } = compileQuery(condition);
  return products.map(({ key, ...fields }) => (matches(String(key), fields) ? '1' : '0')).join('');
}
