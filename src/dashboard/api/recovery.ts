import { useEffect } from 'preact/hooks';

const RECOVERED = 'grid-river-recovered';

export function reportRecovery(): void {
  dispatchEvent(new Event(RECOVERED));
}

/** Calls `forget` when an outage of the sidecar or its servers ends, so that no error outlives its cause. */
export function useRecovery(forget: () => void): void {
  useEffect(() => {
    addEventListener(RECOVERED, forget);
    return () => removeEventListener(RECOVERED, forget);
  });
}
