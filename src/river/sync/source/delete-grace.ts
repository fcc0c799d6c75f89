import type { ChangeMap } from '../../../change-map/change-map.ts';
import type { Claim } from '../../../change-map/claims.ts';
import { pause } from '../../../support/waiting.ts';
import type { Decision } from '../../../writer/decision.ts';

/** Spring Data saves an entity by deleting its hash and writing it again. */
const GRACE_MS = 250;
const LONGEST_POSTPONEMENT_MS = 2000;

const isAbsence = (decision: Decision) => decision.action === 'delete' && decision.why === 'absent';

/** An absence counts only if it is seen twice, GRACE_MS apart, with no event for the id since the claim. */
export async function* withDeleteGrace(
  decide: (ids: string[]) => AsyncIterable<Decision[]>,
  claim: Claim,
  map: ChangeMap,
): AsyncGenerator<Decision[]> {
  const absent: string[] = [];
  const isDoubtful = (decision: Decision) => isAbsence(decision) && !claim.isLoad(decision.id);
  for await (const decisions of decide(claim.ids)) {
    absent.push(...decisions.filter(isDoubtful).map(({ id }) => id));
    yield decisions.filter((decision) => !isDoubtful(decision));
  }
  if (absent.length === 0) return;
  await pause(GRACE_MS);
  for await (const decisions of decide(absent)) {
    const known = await map.lookUp(decisions.filter(isAbsence).map(({ id }) => id));
    const saving = new Map<string, Decision>();
    for (const { id, request, isMarkedByFlush } of known) {
      if (request && (request.seq < claim.seq || isMarkedByFlush)) continue;
      // Either way it is read again, but a key that is forever between saves must not hold up `_flush`.
      const isOverdue = request && claim.seq - request.since > LONGEST_POSTPONEMENT_MS * 1000;
      saving.set(id, { id, action: isOverdue ? 'leave' : 'postpone' });
    }
    yield decisions.map((decision) => saving.get(decision.id) ?? decision);
  }
}
