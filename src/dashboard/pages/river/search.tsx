import { useRef } from 'preact/hooks';
import { riverPath } from '../../api/client.ts';
import type { SearchReply } from '../../api/replies.ts';
import { useRequest } from '../../api/request.ts';
import { Json } from '../../components/json-view.tsx';
import { RequestState } from '../../components/request-state.tsx';
import { moment, plural } from '../../format.ts';

const SHOWN = 6;

export function Search({ name }: { name: string }) {
  const request = useRequest<SearchReply>();
  const input = useRef<HTMLInputElement>(null);
  function submit(event: Event) {
    event.preventDefault();
    const query = new URLSearchParams({ q: input.current?.value ?? '', size: String(SHOWN) });
    request.send('GET', riverPath(name, `_search?${query}`));
  }
  const { answer } = request;
  return (
    <section class="card" aria-label="Search">
      <form class="card-head" onSubmit={submit}>
        <h2>Try a search</h2>
        <input
          ref={input}
          class="wide"
          aria-label="Query"
          placeholder="Words, or price:>9"
          autocapitalize="off"
          autocomplete="off"
          spellcheck={false}
        />
        <button type="submit">Search</button>
      </form>
      {(answer || request.error || request.isBusy) && (
        <div class="card-body" aria-busy={request.isBusy}>
          <RequestState request={request} busy="Searching…" />
          {answer && (
            <p role="status">
              {plural(answer.total, 'document')} found at {moment(request.at ?? 0)}.
            </p>
          )}
          <div class="columns">
            {answer?.hits.map(({ id, document }) => (
              <Json key={id} label={id} value={document} />
            ))}
          </div>
        </div>
      )}
    </section>
  );
}
