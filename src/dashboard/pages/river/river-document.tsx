import { riverPath } from '../../api/client.ts';
import { useRequest } from '../../api/request.ts';
import { Json } from '../../components/json-view.tsx';
import { RequestState } from '../../components/request-state.tsx';

export function RiverDocument({ name }: { name: string }) {
  const request = useRequest();
  const load = () => request.send('GET', riverPath(name, '_meta'));
  return (
    <details class="card" onToggle={({ currentTarget }) => currentTarget.open && load()}>
      <summary>River document</summary>
      <div class="card-body">
        <RequestState request={request} busy="Reading…" />
        {request.answer !== undefined && <Json label="Secrets are hidden" value={request.answer} />}
      </div>
    </details>
  );
}
