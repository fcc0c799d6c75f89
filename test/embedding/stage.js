import { onTestFinished } from 'vitest';
import { PROBE_TEXT } from '../../src/document/embed/vector-size.ts';
import { restoreVector, startModelServer } from '../support/model-server.js';
import { startRig } from '../support/rig.js';
import { INCLUDE_VECTORS } from '../support/search-client.js';

export const film = (n) => ({ n, title: `film ${n}` });

/** A rig and a model. `embed` gives a river document whose one step embeds the title. */
export async function startStage({ jitter, ...options } = {}) {
  const model = await startModelServer({ jitter });
  onTestFinished(model.stop);
  const rig = await startRig(options);
  const readDocuments = rig.indexed;
  // `rig.reaches` then sees the vectors too.
  rig.indexed = async (index) => {
    const documents = await readDocuments(index, INCLUDE_VECTORS);
    for (const document of Object.values(documents))
      if (document.vector) document.vector = restoreVector(document.vector);
    return documents;
  };
  const embed = (more) => ({
    pipeline: [{ embed: { text: '${title}', into: 'vector', model: 'small', url: model.url, ...more } }],
  });
  /** The texts that the model has embedded, without the probe text. */
  const listEntryTexts = () => model.texts.filter((text) => text !== PROBE_TEXT);
  /** The number of those texts for an action and the `_flush` after it. */
  async function cost(action) {
    const before = listEntryTexts().length;
    await action();
    await rig.flush();
    return listEntryTexts().length - before;
  }
  return { rig, model, embed, cost, listEntryTexts };
}
