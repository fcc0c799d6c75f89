import { prometheusContentType } from 'prom-client';
import { Metrics } from '../metrics/metrics.ts';
import type { Sidecar } from '../sidecar.ts';
import { bytes, route } from './route.ts';

export function metricsRoutes(sidecar: Sidecar) {
  const metrics = new Metrics(sidecar);
  return [
    route({
      method: 'GET',
      url: '/metrics',
      summary: "Metrics in Prometheus's text format; answers during an outage too",
      reply: bytes,
      mediaTypes: [prometheusContentType],
      async handle({ reply }) {
        const text = await metrics.scrape();
        reply.type(prometheusContentType);
        return Buffer.from(text);
      },
    }),
  ];
}
