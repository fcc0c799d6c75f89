/** A bulk body's actions, each with its `id` and its `lines`. */
export function actionsOf(body) {
  const lines = body.trimEnd().split('\n');
  const actions = [];
  for (let at = 0; at < lines.length;) {
    const [[action, { _id }]] = Object.entries(JSON.parse(lines[at]));
    const length = action === 'delete' ? 1 : 2;
    actions.push({ action, id: _id, lines: lines.slice(at, at + length) });
    at += length;
  }
  return actions;
}

/** Answers a bulk request in which `refusalOf(action, position)` may give an item's `{status, error}`. The rest is real. */
export async function refuseItems(request, forward, refusalOf) {
  const actions = actionsOf(request.body).map((action, at) => ({
    ...action,
    refusal: refusalOf(action, at),
  }));
  const passed = actions.filter(({ refusal }) => !refusal);
  if (passed.length === actions.length) return forward();
  const body = `${passed.flatMap(({ lines }) => lines).join('\n')}\n`;
  const reply = passed.length > 0 ? await forward({ body }) : { status: 200, body: '{"items":[]}' };
  if (reply.status !== 200) return reply;
  const results = JSON.parse(reply.body).items;
  const items = actions.map(({ action, refusal }) => (refusal ? { [action]: refusal } : results.shift()));
  return { ...reply, body: { errors: true, items } };
}

export const UNHEARD_OF = { status: 400, error: { type: 'unheard_of_exception', reason: 'no' } };
