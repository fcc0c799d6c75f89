import type { RequestOutcome } from '../api/request.ts';

/** A request's error, or the text `busy` while its first answer is awaited. */
export function RequestState({ request, busy }: { request: RequestOutcome<unknown>; busy: string }) {
  if (request.error)
    return (
      <p class="message bad" role="alert">
        {request.error.message}
      </p>
    );
  return request.isBusy && !request.answer && <p class="muted">{busy}</p>;
}
