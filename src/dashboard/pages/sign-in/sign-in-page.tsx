import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { CallError, call, token } from '../../api/client.ts';
import logoUrl from '../../logo.svg';

const REFUSED = 'The sidecar refused that token.';

/** Any other error is for the dashboard to show. */
const isTokenRefused = () =>
  call('GET', '_river', { signal: AbortSignal.timeout(3000) }).then(
    () => false,
    (error: unknown) => CallError.from(error).status === 401,
  );

export function SignInPage({ refused, onDone }: { refused: boolean; onDone(): void }) {
  const field = useRef<HTMLInputElement>(null);
  const [error, setError] = useState(refused ? REFUSED : undefined);
  useLayoutEffect(() => {
    document.title = 'Sign in · grid-river';
    field.current?.focus();
  }, []);

  async function submit(event: Event) {
    event.preventDefault();
    if (!field.current) return;
    const typed = field.current.value.trim().replace(/^Bearer +/i, '');
    if (/[^ -~]/.test(typed))
      return setError('The token holds a character that is not ASCII. Copy it again.');
    token.set(typed);
    if (!(await isTokenRefused())) return onDone();
    token.forget();
    setError(REFUSED);
    field.current.select();
  }

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <h1 class="brand">
          <img src={logoUrl} alt="" />
          grid-river
        </h1>
        <p class="muted">
          Enter the value of this sidecar's <code>--token</code>. It is kept in this tab only.
        </p>
        <label>
          Token
          <input ref={field} type="password" autocomplete="current-password" required />
        </label>
        {error && (
          <p class="message bad" role="alert">
            {error}
          </p>
        )}
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
