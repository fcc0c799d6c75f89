import { useLayoutEffect, useState } from 'preact/hooks';

export const OVERVIEW_LINK = '#';
export const riverLink = (name: string) => `#river=${encodeURIComponent(name)}`;
export const editLink = (name: string) => `#edit=${encodeURIComponent(name)}`;

export interface Place {
  hash: string;
  page: 'overview' | 'river' | 'edit' | 'jobs' | 'new';
  /** Empty except on a river's pages. */
  river: string;
}

/** Which page is open: `#river=NAME`, `#edit=NAME`, `#jobs`, `#new`, or else the overview. */
export function usePlace(): Place {
  const [hash, setHash] = useState(location.hash);
  // A passive effect runs after the first paint, and would miss a hash change that occurs before it.
  useLayoutEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const parameters = new URLSearchParams(hash.slice(1));
  const page = (['river', 'edit', 'jobs', 'new'] as const).find((name) => parameters.has(name)) ?? 'overview';
  return { hash, page, river: parameters.get(page) ?? '' };
}
