import { reportOlderSidecar } from '../../support/older-sidecar.js';
import { until } from '../../support/until.js';

// A standby's death proves little, so those with a role are hit most.
function victim({ members, status }, random) {
  const free = members.filter((member) => !member.busy);
  const roles = [status?.listener, ...(status?.writers ?? [])];
  const leaders = free.filter(({ nodeId }) => roles.includes(nodeId));
  return random.pick(leaders.length > 0 && random.chance(0.8) ? leaders : free);
}

async function occupy(member, action) {
  member.busy = true;
  await action(member);
  member.busy = false;
}

const onOne = (action) => (context) => {
  const member = victim(context.stage, context.random);
  if (!member) return false;
  context.note(`sidecar ${member.nodeId}`);
  return occupy(member, () => action(member, context));
};

const endAndRestart =
  (end) =>
  async (member, { linger }) => {
    if (!member.process.isRunning()) throw new Error(`Sidecar ${member.nodeId} had ended by itself.`);
    await member.process[end]();
    await linger();
    await member.start();
  };

/** Runs `action` while no sidecar does. */
export async function whileAllAreDead({ members }, action) {
  await Promise.all(members.map(({ process }) => process.kill()));
  await action();
  await Promise.all(members.map((member) => member.start()));
}

/** Replaces each sidecar in turn, the listener last, and goes on when the new one is ready. */
export async function restartInTurn({ members, status }, random) {
  const isListener = ({ nodeId }) => Number(nodeId === status?.listener);
  for (const member of members.toSorted((a, b) => isListener(a) - isListener(b))) {
    await occupy(member, async () => {
      await member.process[random.pick(['kill', 'stop'])]();
      await member.start();
      await until(async () => (await member.process.request('GET', '/readyz')).status === 200);
    });
  }
}

export const SIDECAR_FAULTS = [
  { name: 'sidecar: kill -9', weight: 5, inject: onOne(endAndRestart('kill')) },
  { name: 'sidecar: SIGTERM', weight: 2, inject: onOne(endAndRestart('stop')) },
  {
    name: 'sidecar: freeze and thaw',
    weight: 7,
    holds: ['late writes of a sidecar'],
    inject: onOne(async ({ process }, { linger }) => {
      process.freeze();
      await linger();
      process.thaw();
    }),
  },
  {
    name: 'sidecar: an older release joins the group',
    weight: 1,
    holds: ['older sidecar'],
    async inject({ stage, linger }) {
      const removeReport = await reportOlderSidecar(stage.state.client, stage.namespace);
      const requireIdle = async ({ process }) => {
        const { body } = await process.request('GET', '/_river', undefined, {
          signal: AbortSignal.timeout(1000),
        });
        if (body.error?.type !== 'upgrade_pending')
          throw new Error(`Sidecar ${process.nodeId} is not idle: its error type is ${body.error?.type}.`);
        return true;
      };
      // Another fault may keep every sidecar from seeing the report.
      const wasSeen = await until(() => Promise.any(stage.members.map(requireIdle)), { timeout: 5000 }).catch(
        () => false,
      );
      await linger();
      await removeReport();
      return wasSeen;
    },
  },
  {
    name: 'sidecar: kill -9 of all that run',
    weight: 1,
    async inject(context) {
      const free = context.stage.members.filter((member) => !member.busy);
      await Promise.all(free.map((member) => occupy(member, () => endAndRestart('kill')(member, context))));
      return free.length > 0;
    },
  },
];
