import { z } from 'zod';
import { fitText } from '../../document/embed/embed.ts';
import { modelIdentity } from '../../document/embed/settings.ts';
import type { Models } from '../../embedding/models.ts';
import { messageOf } from '../../support/problem.ts';
import { Refusal } from '../../support/refusal.ts';
import type { Definition } from '../definition/definition.ts';

export const embedRequest = z.strictObject({
  text: z
    .string()
    .trim()
    .min(1)
    .regex(/^\P{Cs}*$/u, 'must be well-formed text'),
  index: z.string().optional().describe('Needed only to choose among different models'),
  field: z.string().optional().describe('The same'),
});

const refusal = (reason: string) => new Refusal(400, 'invalid_request', reason);

function chooseStep({ targets }: Definition, { index, field }: z.output<typeof embedRequest>) {
  const all = targets.flatMap((target) =>
    [...(target.index.vectors ?? [])].map(([path, step]) => ({
      index: target.index.index,
      field: path,
      step,
    })),
  );
  if (all.length === 0)
    throw new Refusal(400, 'not_applicable', '_embed does not apply to a river without an embed step.');
  const chosen = all.filter(
    (each) => (index ?? each.index) === each.index && (field ?? each.field) === each.field,
  );
  const models = new Set(chosen.map(({ step }) => modelIdentity(step)));
  if (chosen[0] && models.size === 1) return chosen[0].step;
  const choices = all.map(({ index, field }) => JSON.stringify({ index, field })).join(', ');
  throw refusal(
    `${models.size > 1 ? 'The river has several models' : 'The river has no such vector field'}. Add one of these to the body: ${choices}`,
  );
}

/** A query's vector, by the model of the index that users search. */
export async function embedQuery(
  models: Models,
  definition: Definition,
  request: z.output<typeof embedRequest>,
) {
  const step = chooseStep(definition, request);
  let text: string;
  try {
    text = fitText(request.text, step);
  } catch (error) {
    throw refusal(`The text cannot be embedded: ${messageOf(error)}`);
  }
  return { vector: await models.vectorOf(step, text), model: step.model };
}
