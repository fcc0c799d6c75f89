import { diagnose } from '../doctor/doctor.ts';
import { diagnosis } from '../replies/sidecar.ts';
import type { Sidecar } from '../sidecar.ts';
import { shareRuns } from '../support/waiting.ts';
import { route } from './route.ts';

export const doctorRoutes = ({ settings }: Sidecar) => [
  route({
    method: 'POST',
    url: '/_doctor',
    summary: "Check connections, permissions, feeds and the eviction policy with this sidecar's settings",
    reply: diagnosis,
    handle: shareRuns(() => diagnose(settings)),
  }),
];
