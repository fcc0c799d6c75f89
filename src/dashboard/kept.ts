import { useState } from 'preact/hooks';

const keyOf = (name: string) => `grid-river-kept ${name}`;

export const editDraft = (river: string) => `edit ${river}`;

export const forgetKept = (name: string) => sessionStorage.removeItem(keyOf(name));

/** State that outlives a reload and a visit to another page, until the tab closes or its user signs out. */
export function useKept<T>(name: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState<T>(
    () => JSON.parse(sessionStorage.getItem(keyOf(name)) ?? 'null') ?? initial,
  );
  function keep(next: T) {
    setValue(next);
    sessionStorage.setItem(keyOf(name), JSON.stringify(next));
  }
  return [value, keep];
}
