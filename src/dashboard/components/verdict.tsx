import type { Assessment } from '../status/assessment.ts';

const MARKS: Record<Assessment['tone'], string> = {
  good: 'm7 12.5 3.5 3.5L17 8.5',
  busy: 'M12 6.5V12l3.5 2.5',
  warn: 'M12 6.5V13m0 4v.1',
  bad: 'M12 6.5V13m0 4v.1',
};

/** Only the headline is announced to a screen reader: the detail changes with every poll. */
export const Verdict = ({ tone, headline, detail }: Assessment) => (
  <section class={`verdict ${tone}`}>
    <svg viewBox="0 0 24 24" aria-hidden="true">
      <circle cx="12" cy="12" r="12" />
      <path d={MARKS[tone]} />
    </svg>
    <div>
      <h1 aria-live="polite">{headline}</h1>
      <p>{detail}</p>
    </div>
  </section>
);
