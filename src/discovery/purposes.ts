import { wordsOf } from './words.ts';

/** Keys that an application keeps for its own workings, by the words that frameworks put in them. */
const PURPOSES: [words: RegExp, reason: string][] = [
  [/\b(sess|sessions?)\b/, 'These look like sessions, which hold credentials and soon expire'],
  [/\b(locks?|mutex|redlock|semaphores?)\b/, 'These look like locks'],
  [/\b(rate ?limit(s|er|ers)?|throttle[ds]?|limiter|rl|rlflx)\b/, 'These look like rate limiters'],
  [/\b(queues?|bull|bullmq|celery|kombu|sidekiq|resque|rq)\b/, 'These look like the keys of a job queue'],
  [
    /\b(tokens?|otp|csrf|nonces?|secrets?|(api|private) ?keys?|passw(or)?ds?|credentials?)\b/,
    'These look like tokens, passwords or other secrets',
  ],
  [/ phantom$/, 'These look like the copies that Spring Data keeps of entities that expire'],
];

const reasonFor = (glob: string) => PURPOSES.find(([words]) => words.test(wordsOf(glob)))?.[1];

/** Why these keys should not be indexed, if so. Its `glob` leaves out any id, since a session's is a secret. */
export function purposeOf(glob: string): { glob: string; reason: string } | undefined {
  const reason = reasonFor(glob);
  if (reason === undefined) return undefined;
  const parts = glob.split(/(?<=[:_.\-/|#])/);
  let named = parts.findIndex((_, at) => reasonFor(parts.slice(0, at + 1).join('')) === reason) + 1;
  // The names that follow, as in spring:session:sessions:, are no ids.
  while (named < parts.length - 1 && /^[a-z]+:$/.test(parts[named] as string)) named++;
  return { glob: named < parts.length ? `${parts.slice(0, named).join('')}*` : glob, reason };
}
