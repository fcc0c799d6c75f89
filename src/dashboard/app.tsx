import { render } from 'preact';
import { useState } from 'preact/hooks';
import { token } from './api/client.ts';
import { Notice } from './components/notice.tsx';
import { SignInPage } from './pages/sign-in/sign-in-page.tsx';
import { Shell } from './shell.tsx';

function App() {
  const [signedOut, setSignedOut] = useState<{ refused: boolean }>();
  function signOut(refused: boolean) {
    setSignedOut({ refused });
    // What was typed waits for a new token, but not for the next user.
    if (refused) token.forget();
    else sessionStorage.clear();
  }
  return (
    <>
      {signedOut ? (
        <SignInPage refused={signedOut.refused} onDone={() => setSignedOut(undefined)} />
      ) : (
        <Shell signOut={signOut} />
      )}
      <Notice />
    </>
  );
}

render(<App />, document.body);
