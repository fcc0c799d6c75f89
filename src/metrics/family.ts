import { Counter, Gauge, type Registry } from 'prom-client';

export type Sample = [value: number, labels?: Record<string, string>];

/** A metric that is read off a subject at each scrape. It is a counter if its name ends in `_total`. */
export type Family<Subject> = [name: string, help: string, read: (subject: Subject) => Sample[]];

/** Adds each family to the registry, with the samples of every subject under that subject's labels. */
export function report<Subject>(
  registry: Registry,
  families: Family<Subject>[],
  subjects: Subject[],
  labelsOf: (subject: Subject) => Record<string, string> = () => ({}),
): void {
  for (const [name, help, read] of families) {
    const samples = subjects.flatMap((subject) =>
      read(subject).map(([value, labels]) => ({ value, labels: { ...labelsOf(subject), ...labels } })),
    );
    const options = { name, help, labelNames: Object.keys(samples[0]?.labels ?? {}), registers: [registry] };
    if (samples.length === 0) continue;
    const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
    for (const { value, labels } of samples) metric.inc(labels, value);
  }
}
